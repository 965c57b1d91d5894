#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.h"
#include "base/pool.h"
#include "base/range.h"
#include "support/unit.h"
#include "traces/bytes/member.h"

/* More than the window and the restart points of a deflated member cover. */
enum {
    SIZE = (40 << 20) + 77,
    PIECE = 100003,
    PIECES = SIZE / PIECE + 1,
    START = 55,
};

static uint8_t content[SIZE];
static struct member_place places[2]; /* stored, deflated */
static int archive;

static int write_archive(void **state)
{
    enter_scratch_folder(state);
    uint64_t seed = 1;
    for (size_t i = 0; i < SIZE; i += 1 + next_random(&seed) % 200)
        content[i] = (uint8_t)next_random(&seed);
    uLongf size = SIZE;
    uint8_t *packed = malloc(size);
    assert_int_equal(compress2(packed, &size, content, SIZE, 1), Z_OK);
    uint32_t crc = (uint32_t)crc32(0, content, SIZE);
    places[0] = (struct member_place){START, SIZE, SIZE, crc, false};
    places[1] =
        (struct member_place){START + SIZE + 2, size - 6, SIZE, crc, false}; /* no zlib wrapper */
    struct error error;
    archive = open("archive", O_RDWR | O_CREAT, 0600);
    assert_ok(write_at(archive, content, SIZE, START, "archive", &error) &&
                  write_at(archive, packed, size, START + SIZE, "archive", &error),
              &error);
    free(packed);
    return setenv("TMPDIR", ".", 1);
}

static struct source *open_member(size_t kind, struct member_place place)
{
    struct error error;
    struct source *source =
        (kind ? deflated_member_open : stored_member_open)(archive, place, "member", &error);
    assert_ok(source, &error);
    return source;
}

static bool read_piece(void *source, size_t index, unsigned worker, struct error *error)
{
    (void)worker;
    uint8_t out[PIECE];
    size_t size = min_u64(PIECE, SIZE - index * PIECE);
    return source_read(source, out, size, index * PIECE, error) &&
           (memcmp(out, content + index * PIECE, size) == 0 || fail_run(error, "wrong bytes"));
}

/* Each of 97 and PIECES is prime to the other, so this too reads every piece. */
static bool read_scrambled_piece(void *source, size_t index, unsigned worker, struct error *error)
{
    return read_piece(source, index * 97 % PIECES, worker, error);
}

static void gives_the_same_bytes_in_any_order(void **state)
{
    (void)state;
    struct error error;
    struct pool *pool = pool_create(4, &error);
    for (size_t i = 0; i < 6; i++) {
        struct source *source = open_member(i % 2, places[i % 2]);
        source->scattered = i >= 4;
        assert_ok(
            pool_run(pool, PIECES, i < 2 ? read_piece : read_scrambled_piece, source, &error) &&
                source_check(source, &error) && read_piece(source, 0, 0, &error),
            &error);
        source_close(source);
    }
    pool_destroy(pool);
}

static void goes_back_without_a_scratch_file(void **state)
{
    (void)state;
    struct error error;
    setenv("TMPDIR", "missing", 1);
    struct source *source = open_member(1, places[1]);
    for (size_t i = 0; i < 20; i++)
        assert_ok(read_scrambled_piece(source, i, 0, &error), &error);
    source->scattered = true;
    assert_false(read_piece(source, 9, 0, &error));
    assert_error(&error, ERROR_FAILED, "set TMPDIR");
    source_close(source);
    setenv("TMPDIR", ".", 1);
}

static void assert_damaged(size_t kind, struct member_place place, const char *cause)
{
    struct error error;
    struct source *source = open_member(kind, place);
    for (size_t attempt = 0; attempt < 2; attempt++) {
        assert_ok(read_piece(source, 3, 0, &error), &error);
        assert_false(source_check(source, &error));
        assert_error(&error, ERROR_INPUT, cause);
    }
    source_close(source);
}

static void finds_damage_every_time(void **state)
{
    (void)state;
    struct member_place stored = places[0];
    struct member_place good = places[1];
    stored.crc ^= 1;
    assert_damaged(0, stored, "CRC");
    assert_damaged(1, (struct member_place){good.offset, good.packed_size, SIZE, stored.crc, false},
                   "CRC");
    assert_damaged(1,
                   (struct member_place){good.offset, good.packed_size, SIZE - 1, good.crc, false},
                   "longer");
    assert_damaged(1,
                   (struct member_place){good.offset, good.packed_size, SIZE + 1, good.crc, false},
                   "shorter");
    assert_damaged(1,
                   (struct member_place){good.offset, good.packed_size / 2, SIZE, good.crc, false},
                   "decompress");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_same_bytes_in_any_order),
        cmocka_unit_test(goes_back_without_a_scratch_file),
        cmocka_unit_test(finds_damage_every_time),
    };
    return cmocka_run_group_tests(tests, write_archive, leave_scratch_folder);
}
