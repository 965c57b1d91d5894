#include <stdio.h>
#include <string.h>

#include "kernels.h"
#include "support/unit.h"
#include "traces/hdf5/dataset.h"

enum {
    ROWS = 33,
    COLUMNS = 21,
    CHUNK_ROWS = 8,
    CHUNK_COLUMNS = 4,
    ACROSS = 6,
    CHUNKS = 5 * ACROSS
};

enum feature {
    CHUNKED = 1,
    SHUFFLE = 2,
    DEFLATE = 4,
    FLETCHER_FIRST = 8,
    FLETCHER_LAST = 16,
    USER_BLOCK = 32,
    LATEST = 64, /* with an unlimited second axis, whose chunks the library misplaces */
    BIG_ENDIAN_VALUES = 128,
};

static int16_t expected(uint64_t row, uint64_t column)
{
    return (int16_t)(row < ROWS && column < COLUMNS ? row * 1000 - column * 37 : 0);
}

static hid_t creation_list(unsigned features)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (features & CHUNKED)
        H5Pset_chunk(creation, 2, (hsize_t[]){CHUNK_ROWS, CHUNK_COLUMNS});
    if (features & FLETCHER_FIRST)
        H5Pset_fletcher32(creation);
    if (features & SHUFFLE)
        H5Pset_shuffle(creation);
    if (features & DEFLATE)
        H5Pset_deflate(creation, 1);
    if (features & FLETCHER_LAST)
        H5Pset_fletcher32(creation);
    return creation;
}

static void write_file(unsigned features)
{
    static int16_t values[ROWS][COLUMNS];
    for (size_t i = 0; i < (size_t)ROWS * COLUMNS; i++)
        values[i / COLUMNS][i % COLUMNS] = expected(i / COLUMNS, i % COLUMNS);
    hdf5_prepare();
    hid_t file_creation = H5Pcreate(H5P_FILE_CREATE);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_userblock(file_creation, features & USER_BLOCK ? 512 : 0);
    if (features & LATEST)
        H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST);
    hid_t file = H5Fcreate("t.h5", H5F_ACC_TRUNC, file_creation, access);
    hid_t space = H5Screate_simple(2, (hsize_t[]){ROWS, COLUMNS},
                                   (hsize_t[]){ROWS, features & LATEST ? H5S_UNLIMITED : COLUMNS});
    hid_t creation = creation_list(features);
    hid_t dataset =
        H5Dcreate2(file, "t", features & BIG_ENDIAN_VALUES ? H5T_STD_I16BE : H5T_NATIVE_INT16,
                   space, H5P_DEFAULT, creation, H5P_DEFAULT);
    assert_true(H5Dwrite(dataset, H5T_NATIVE_INT16, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    H5Dclose(dataset);
    H5Pclose(creation);
    H5Sclose(space);
    H5Fclose(file);
    H5Pclose(access);
    H5Pclose(file_creation);
}

/* The array outlives the caller's handle on the file. */
static struct array *open_file(unsigned flags, const struct dataset_options *options)
{
    struct error error;
    hid_t file = H5Fopen("t.h5", flags, H5P_DEFAULT);
    struct array *array = dataset_open(file, "t.h5", "t", options, &error);
    H5Fclose(file);
    assert_ok(array, &error);
    return array;
}

static bool try_read(struct array *array, struct range rows, struct range columns,
                     struct error *error)
{
    uint64_t width = range_length(columns);
    int16_t *values = calloc(range_length(rows) * width, sizeof *values);
    struct read_scratch scratch = {0};
    bool ok = values && array_read(array, rows, columns, values, &scratch, error);
    for (uint64_t i = 0; ok && i < range_length(rows) * width; i++)
        assert_int_equal(values[i], expected(rows.begin + i / width, columns.begin + i % width));
    assert_true(scratch.stored.size + scratch.decoded.size <= array->scratch_bytes);
    read_scratch_free(&scratch);
    free(values);
    return ok;
}

static struct range random_range(uint64_t *seed, uint64_t count)
{
    uint64_t begin = next_random(seed) % count;
    return (struct range){begin, begin + 1 + next_random(seed) % (count - begin)};
}

static void check_rectangles(struct array *array)
{
    struct error error;
    uint64_t seed = 1;
    assert_ok(try_read(array, (struct range){8, 24}, (struct range){4, 8}, &error), &error);
    for (int i = 0; i < 40; i++)
        assert_ok(
            try_read(array, random_range(&seed, array->rows), random_range(&seed, COLUMNS), &error),
            &error);
    array_close(array);
}

static const unsigned layouts[] = {
    0,
    USER_BLOCK | BIG_ENDIAN_VALUES,
    CHUNKED,
    CHUNKED | USER_BLOCK | BIG_ENDIAN_VALUES,
    CHUNKED | LATEST,
    CHUNKED | LATEST | USER_BLOCK | DEFLATE,
    CHUNKED | SHUFFLE,
    CHUNKED | FLETCHER_FIRST | SHUFFLE | DEFLATE,
    CHUNKED | SHUFFLE | DEFLATE | FLETCHER_LAST | BIG_ENDIAN_VALUES,
};

static void reads_every_layout_without_the_library(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        write_file(layouts[i]);
        struct array *array =
            open_file(H5F_ACC_RDONLY | (layouts[i] & LATEST ? H5F_ACC_SWMR_READ : 0), NULL);
        /* With the library's handle gone, only a read that goes round the library can succeed. */
        hid_t dataset = H5I_INVALID_HID;
        assert_int_equal(H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_DATASET, 1, &dataset), 1);
        H5Dclose(dataset);
        check_rectangles(array);
        assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET), 0);
    }
}

static void falls_back_to_the_library_for_a_file_being_written(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        write_file(layouts[i]);
        check_rectangles(open_file(H5F_ACC_RDWR, NULL));
    }
}

static void checks_the_checksum_of_every_chunk_it_touches(void **state)
{
    (void)state;
    uint32_t checksums[CHUNKS];
    for (size_t chunk = 0; chunk < CHUNKS; chunk++) {
        int16_t values[CHUNK_ROWS * CHUNK_COLUMNS];
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = expected(chunk / ACROSS * CHUNK_ROWS + i / CHUNK_COLUMNS,
                                 chunk % ACROSS * CHUNK_COLUMNS + i % CHUNK_COLUMNS);
        checksums[chunk] = kernels_best()->crc32c(0, values, sizeof values);
    }
    struct dataset_options options = {.rows = ROWS - 3, .chunk_checksums = checksums};
    for (unsigned filters = 0; filters <= DEFLATE; filters += DEFLATE) {
        write_file(CHUNKED | filters);
        check_rectangles(open_file(H5F_ACC_RDONLY, &options));

        checksums[ACROSS + 1] ^= 1;
        struct array *array = open_file(H5F_ACC_RDONLY, &options);
        checksums[ACROSS + 1] ^= 1;
        struct error error;
        assert_int_equal(array->rows, ROWS - 3);
        assert_false(try_read(array, (struct range){8, 16}, (struct range){4, 8}, &error));
        assert_error(&error, ERROR_INPUT, "traces 8:16, columns 4:8 is damaged");
        assert_false(try_read(array, (struct range){9, 10}, (struct range){5, 6}, &error));
        assert_ok(try_read(array, (struct range){0, 8}, (struct range){0, COLUMNS}, &error),
                  &error);
        array_close(array);
    }
}

static void refuses_more_rows_than_there_are(void **state)
{
    (void)state;
    write_file(CHUNKED);
    struct error error;
    hid_t file = H5Fopen("t.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    assert_null(dataset_open(file, "t.h5", "t", &(struct dataset_options){.rows = 34}, &error));
    assert_error(&error, ERROR_INPUT, "t.h5:/t: it has 33 rows where 34");
    assert_null(dataset_open(file, "t.h5", "no/such", NULL, &error));
    assert_error(&error, ERROR_INPUT, "there is no dataset 'no/such'");
    H5Fclose(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(reads_every_layout_without_the_library),
        scratch_test(falls_back_to_the_library_for_a_file_being_written),
        scratch_test(checks_the_checksum_of_every_chunk_it_touches),
        scratch_test(refuses_more_rows_than_there_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
