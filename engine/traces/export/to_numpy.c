/* ChipWhisperer Studio's two layouts: one .npz, or a set of files BASE_NAME.npy. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/export/spool.h"
#include "traces/formats/npz_writer.h"
#include "traces/formats/numpy/npy_header.h"
#include "traces/formats/raw.h"

#define WAVES "waves"
#define META "meta"
#define LONGEST_NAME 128

static const char *const role_names[] = {"textins", "textouts", "keys"};

/* The traces, the three roles whether or not there is a field for them, then the other fields. */
struct contents {
    struct outgoing arrays[1 + ROLE_NONE + MAX_FIELDS];
    size_t count;
};

static const char *admit(const struct exporter *exporter, struct outgoing *field)
{
    enum cipher_role role = take_cipher_role(exporter, field);
    if (role != ROLE_NONE) {
        field->name = role_names[role];
        return NULL;
    }
    bool taken = strcmp(field->name, WAVES) == 0 || strcmp(field->name, META) == 0;
    for (size_t i = 0; i < COUNT_OF(role_names); i++)
        taken |= strcmp(field->name, role_names[i]) == 0;
    if (taken)
        return "the layout has another use for that name";
    json_t *utf8 = json_string(field->name);
    bool fits =
        utf8 && *field->name && strlen(field->name) <= LONGEST_NAME && !strpbrk(field->name, "/\\");
    json_decref(utf8);
    return fits ? NULL : "a file cannot have that name";
}

static void list_contents(const struct exporter *exporter, struct contents *contents)
{
    contents->arrays[0] = exporter->arrays[0];
    contents->arrays[0].name = WAVES;
    contents->count = 1;
    for (size_t role = 0; role < ROLE_NONE; role++)
        contents->arrays[contents->count++] =
            (struct outgoing){.name = role_names[role], .type = VALUE_U8};
    for (size_t i = 1; i < exporter->array_count; i++) {
        size_t place = 1;
        while (place < contents->count && contents->arrays[place].name != exporter->arrays[i].name)
            place++;
        contents->arrays[place] = exporter->arrays[i];
        contents->count += place == contents->count;
    }
}

struct header {
    uint8_t bytes[NPY_MAX_HEADER_BYTES];
    size_t size;
};

static void format_header(const struct exporter *exporter, const struct outgoing *array,
                          struct header *formatted)
{
    bool flat = array->field && !array->as_bytes && array->source->one_dimensional;
    struct npy_header header = {.type = array->type,
                                .big_endian = HOST_IS_BIG_ENDIAN,
                                .dimensions = flat ? 1 : 2,
                                .shape = {exporter->rows, range_length(array->columns)}};
    formatted->size = npy_header_format(&header, formatted->bytes);
}

static bool spool_npy(struct spool *spool, struct exporter *exporter, const struct outgoing *array,
                      const struct header *header, struct error *error)
{
    return spool_bytes(spool, header->bytes, header->size, error) &&
           (!array->source || spool_arrays(spool, exporter, array, 1, NULL, error));
}

static bool is_target(const struct destination *destination, size_t folder_length, const char *name)
{
    for (size_t i = 0; i < destination->count; i++) {
        if (strcmp(destination->targets[i].path + folder_length, name) == 0)
            return true;
    }
    return false;
}

/* A field of an earlier export, say. It is not ours to remove. */
static bool warn_of_strays(const struct exporter *exporter, struct error *error)
{
    const struct target *waves = &exporter->destination.targets[0];
    const char *slash = strrchr(waves->path, '/');
    size_t start = slash ? (size_t)(slash + 1 - waves->path) : 0;
    char *folder = path_folder(waves->path, error);
    DIR *entries = folder ? opendir(folder) : NULL;
    bool ok = folder != NULL;
    for (struct dirent *entry; ok && entries && (entry = readdir(entries));) {
        const char *name = entry->d_name;
        const char *dot = strrchr(name, '.');
        if (strncmp(name, waves->path + start, waves->stem_length + 1 - start) == 0 && dot &&
            strcmp(dot, ".npy") == 0 && !is_target(&exporter->destination, start, name))
            ok = warnings_add(exporter->warnings, error,
                              "%s: %s beside it is not written, yet may be read as one of its "
                              "fields; move that away if it is none",
                              waves->path, name);
    }
    if (entries)
        closedir(entries);
    free(folder);
    return ok;
}

static size_t base_length(const char *path)
{
    size_t base = (size_t)(strrchr(path, '.') - path);
    size_t suffix = strlen("_" WAVES);
    return base > suffix && strncmp(path + base - suffix, "_" WAVES, suffix) == 0 ? base - suffix
                                                                                  : base;
}

static char *file_of_set(const char *path, const char *array, struct error *error)
{
    return text_format(error, "%.*s_%s.npy", (int)base_length(path), path, array);
}

bool npy_set_list_files(const char *path, struct names *files, struct error *error)
{
    bool ok = true;
    for (size_t role = 0; ok && role <= ROLE_NONE; role++) {
        char *file = file_of_set(path, role == ROLE_NONE ? WAVES : role_names[role], error);
        ok = file && names_add(files, file, strlen(file), error);
        free(file);
    }
    return ok;
}

static bool plan_set(struct exporter *exporter, struct error *error)
{
    const char *path = exporter->request->config->path;
    struct contents contents;
    list_contents(exporter, &contents);
    bool ok = true;
    for (size_t i = 0; ok && i < contents.count; i++) {
        char *file = file_of_set(path, contents.arrays[i].name, error);
        ok = file && destination_add(&exporter->destination, file, base_length(path), error);
        free(file);
    }
    return ok && warn_of_strays(exporter, error);
}

/* In both layouts the traces go last, so that a fault in a field shows at once. */
static bool write_set(struct exporter *exporter, struct error *error)
{
    struct contents contents;
    list_contents(exporter, &contents);
    for (size_t i = contents.count; i-- > 0;) {
        struct spool spool = {.file = &exporter->destination.targets[i].file};
        struct header header;
        format_header(exporter, &contents.arrays[i], &header);
        if (!spool_npy(&spool, exporter, &contents.arrays[i], &header, error))
            return false;
    }
    return true;
}

static bool begin_member(struct npz_writer *npz, const struct exporter *exporter, const char *name,
                         uint64_t size, struct spool *spool, struct error *error)
{
    *spool =
        (struct spool){.file = &exporter->destination.targets[0].file,
                       .checksummed = true,
                       .deflated = exporter->request->config->compression != EXPORT_UNCOMPRESSED};
    return npz_begin_member(npz, name, size, spool->deflated, &spool->offset, error);
}

static bool end_member(struct npz_writer *npz, struct spool *spool, struct error *error)
{
    return spool_finish(spool, error) && npz_end_member(npz, spool->checksum, spool->offset, error);
}

static bool write_member(struct npz_writer *npz, struct exporter *exporter,
                         const struct outgoing *array, struct error *error)
{
    struct header header;
    format_header(exporter, array, &header);
    uint64_t size = exporter->rows * range_length(array->columns) * value_size(array->type);
    struct spool spool;
    return begin_member(npz, exporter, array->name, header.size + size, &spool, error) &&
           spool_npy(&spool, exporter, array, &header, error) && end_member(npz, &spool, error);
}

static char *format_meta(const struct exporter *exporter)
{
    const struct export_request *request = exporter->request;
    const struct trace_set *set = request->input->set;
    bool decrypts = request->input_config->direction == DIRECTION_DECRYPT;
    json_t *meta = json_pack("{s:f, s:f, s:b, s:s, s:o}", "scale", set->scale, "offset",
                             set->offset, "raw", request->config->raw == FLAG_TRUE, "direction",
                             decrypts ? "decrypt" : "encrypt", "source", describe_origin(exporter));
    char *text = json_dumps(meta, JSON_ENSURE_ASCII);
    json_decref(meta);
    return text;
}

/* NumPy keeps text as 32-bit code points. */
static bool write_meta(struct npz_writer *npz, const struct exporter *exporter, struct error *error)
{
    char *text = format_meta(exporter);
    if (!text)
        return fail_run(error, "out of memory");
    size_t length = strlen(text);
    uint8_t *points = allocate(length, 4, error);
    for (size_t i = 0; points && i < length; i++)
        points[4 * i] = (uint8_t)text[i];
    struct header header;
    header.size = npy_text_header_format(length, header.bytes);
    struct spool spool;
    bool ok = points &&
              begin_member(npz, exporter, META, header.size + 4 * length, &spool, error) &&
              spool_bytes(&spool, header.bytes, header.size, error) &&
              spool_bytes(&spool, points, 4 * length, error) && end_member(npz, &spool, error);
    free(points);
    free(text);
    return ok;
}

static bool write_npz(struct exporter *exporter, struct error *error)
{
    struct contents contents;
    list_contents(exporter, &contents);
    struct npz_writer *npz = npz_create_in(&exporter->destination.targets[0].file, error);
    bool ok = npz != NULL;
    for (size_t i = 1; ok && i <= contents.count; i++)
        ok = write_member(npz, exporter, &contents.arrays[i % contents.count], error);
    ok = ok && write_meta(npz, exporter, error) && npz_finish(npz, error);
    npz_discard(npz);
    return ok;
}

const struct writer npz_writer = {.format = "npz",
                                  .extensions = {".npz"},
                                  .most_compression = EXPORT_DEFLATE,
                                  .takes_raw = true,
                                  .keeps_scale = true,
                                  .admit = admit,
                                  .plan = plan_one_file,
                                  .write = write_npz};

const struct writer npy_writer = {.format = "npy",
                                  .extensions = {".npy"},
                                  .most_compression = EXPORT_UNCOMPRESSED,
                                  .takes_raw = true,
                                  .forgets_direction = true,
                                  .admit = admit,
                                  .plan = plan_set,
                                  .write = write_set};
