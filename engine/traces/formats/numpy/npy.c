/* NumPy's .npy: one array, and no fields. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/formats/format.h"
#include "traces/formats/numpy/npy_header.h"
#include "traces/formats/raw.h"

struct npy {
    struct array array;
    struct raw_layout layout;
    bool swapped;
    uint64_t surplus_bytes; /* after the values */
};

static bool npy_read(struct array *array, struct range rows, struct range columns, void *out,
                     struct read_scratch *scratch, struct error *error)
{
    const struct npy *npy = (struct npy *)array;
    if (!raw_read(&npy->layout, array, rows, columns, out, scratch, error))
        return false;
    if (npy->swapped)
        swap_byte_order(out, array->type, range_length(rows) * range_length(columns));
    return true;
}

static void npy_close(struct array *array)
{
    struct npy *npy = (struct npy *)array;
    if (npy->layout.descriptor >= 0)
        close(npy->layout.descriptor);
    free(array->name);
    free(npy);
}

static bool read_header(struct npy *npy, uint64_t file_size, struct error *error)
{
    struct array *array = &npy->array;
    uint8_t bytes[NPY_MAX_HEADER_BYTES];
    size_t size = min_u64(file_size, sizeof bytes);
    if (!read_at(npy->layout.descriptor, bytes, size, 0, array->name, error))
        return false;
    struct npy_header header;
    npy->layout.offset = npy_header_parse(&header, bytes, size, array->name, error);
    if (!npy->layout.offset || !array_set_shape(array, header.dimensions, header.shape, error))
        return false;
    array->type = header.type;
    npy->swapped = header.big_endian != HOST_IS_BIG_ENDIAN;
    npy->layout.fortran_order = header.fortran_order && array->rows > 1 && array->columns > 1;
    if (!raw_prepare(&npy->layout, array, error))
        return false;
    npy->surplus_bytes =
        file_size - npy->layout.offset - array->rows * array->columns * value_size(array->type);
    return true;
}

static struct array *npy_open_array(const struct location *location, struct error *error)
{
    static const struct array_ops ops = {npy_read, npy_close};
    if (location->member) {
        error_set(error, ERROR_INPUT, location->setting,
                  "%s: an .npy file is one array, with no dataset '%s' inside", location->path,
                  location->member);
        return NULL;
    }
    struct npy *npy = allocate(1, sizeof *npy, error);
    if (!npy)
        return NULL;
    uint64_t file_size = 0;
    npy->array = (struct array){.ops = &ops, .name = text_copy(location->path, error)};
    npy->layout.descriptor = open_input_file(location->path, &file_size, error);
    if (npy->array.name && npy->layout.descriptor >= 0 && read_header(npy, file_size, error))
        return &npy->array;
    npy_close(&npy->array);
    return NULL;
}

static struct trace_set *npy_open_set(const struct location *location, enum direction direction,
                                      struct warnings *warnings, struct error *error)
{
    (void)direction;
    struct trace_set *set = trace_set_create(location->path, "npy", error);
    if (!set)
        return NULL;
    set->traces = npy_open_array(location, error);
    const struct npy *npy = (struct npy *)set->traces;
    if (npy && (!npy->surplus_bytes ||
                warnings_add(warnings, error,
                             "%s: %" PRIu64 " bytes follow the array and are not read, as when "
                             "numpy.save is called twice on one file",
                             location->path, npy->surplus_bytes)))
        return set;
    trace_set_close(set);
    return NULL;
}

static bool npy_recognise(const struct file_start *file)
{
    return memcmp(file->bytes, NPY_MAGIC, strlen(NPY_MAGIC)) == 0;
}

const struct format npy_format = {npy_recognise, npy_open_set, npy_open_array};
