#include "traces/store/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/range.h"
#include "base/text.h"

/* The library doubles its pause after each attempt, so its default of 100 would never end on a
 * damaged file. These take 30 ms in all. */
#define METADATA_READ_ATTEMPTS 24

struct patch_header {
    uint64_t address, size;
};

struct patch {
    struct range place;
    const uint8_t *bytes;
};

static bool next_patch(const struct patches *patches, size_t *cursor, struct patch *patch)
{
    struct patch_header header;
    size_t left = patches->size - *cursor;
    if (left < sizeof header)
        return false;
    memcpy(&header, patches->bytes + *cursor, sizeof header);
    if (header.size > left - sizeof header || header.address > INT64_MAX)
        return false;
    patch->place = (struct range){header.address, header.address + header.size};
    patch->bytes = patches->bytes + *cursor + sizeof header;
    *cursor += sizeof header + header.size;
    return true;
}

static bool add_patch(struct patches *patches, struct patch_header header, const void *data,
                      struct error *error)
{
    size_t size = patches->size + sizeof header + header.size;
    uint8_t *bytes = reallocate(patches->bytes, size, 1, error);
    if (!bytes)
        return false;
    memcpy(bytes + patches->size, &header, sizeof header);
    memcpy(bytes + patches->size + sizeof header, data, header.size);
    *patches = (struct patches){bytes, size};
    return true;
}

static uint64_t patches_end(const struct patches *patches, size_t *cursor)
{
    uint64_t end = 0;
    for (struct patch patch; next_patch(patches, cursor, &patch);)
        end = max_u64(end, patch.place.end);
    return end;
}

bool patches_fit(const struct patches *patches, uint64_t file_size)
{
    size_t cursor = 0;
    return patches_end(patches, &cursor) <= file_size && cursor == patches->size;
}

uint64_t staged_size_on_disk(const struct staged_file *file)
{
    struct stat status;
    return fstat(file->descriptor, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static uint64_t patched_size(const struct staged_file *file)
{
    size_t cursor = 0;
    return max_u64(staged_size_on_disk(file), patches_end(&file->patches, &cursor));
}

struct handle {
    H5FD_t public_part;
    struct staged_file *file;
};

static struct staged_file *file_of(const H5FD_t *handle)
{
    return ((const struct handle *)handle)->file;
}

static H5FD_t *open_handle(const char *name, unsigned flags, hid_t access, haddr_t largest)
{
    (void)name, (void)flags, (void)largest;
    struct staged_file *const *file = H5Pget_driver_info(access);
    struct handle *handle = file ? calloc(1, sizeof *handle) : NULL;
    if (!handle)
        return NULL;
    handle->file = *file;
    handle->file->references++;
    return &handle->public_part;
}

static herr_t close_handle(H5FD_t *handle)
{
    staged_release(file_of(handle));
    free(handle);
    return 0;
}

static herr_t list_features(const H5FD_t *handle, unsigned long *features)
{
    (void)handle;
    /* No sieve and no accumulator: both write back neighbouring bytes that did not change. */
    *features =
        H5FD_FEAT_SUPPORTS_SWMR_IO | H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
}

static haddr_t get_end(const H5FD_t *handle, H5FD_mem_t kind)
{
    (void)kind;
    return file_of(handle)->end;
}

static herr_t set_end(H5FD_t *handle, H5FD_mem_t kind, haddr_t end)
{
    (void)kind;
    file_of(handle)->end = end;
    return 0;
}

static haddr_t get_size(const H5FD_t *handle, H5FD_mem_t kind)
{
    (void)kind;
    return patched_size(file_of(handle));
}

/* Whoever reads behind the library's back would miss the patches. */
static herr_t lend_descriptor(H5FD_t *handle, hid_t access, void **descriptor)
{
    (void)access;
    *descriptor = &file_of(handle)->descriptor;
    return file_of(handle)->patches.size ? -1 : 0;
}

static herr_t read_patched(H5FD_t *handle, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                           size_t size, void *data)
{
    (void)kind, (void)transfer;
    const struct staged_file *file = file_of(handle);
    struct range wanted = {address, address + size};
    size_t present =
        range_length(range_overlap(wanted, (struct range){0, staged_size_on_disk(file)}));
    struct error ignored;
    if (!read_at(file->descriptor, data, present, address, file->path, &ignored))
        return -1;
    memset((char *)data + present, 0, size - present);

    struct patch patch;
    for (size_t cursor = 0; next_patch(&file->patches, &cursor, &patch);) {
        struct range both = range_overlap(wanted, patch.place);
        if (!range_is_empty(both))
            memcpy((char *)data + (both.begin - address),
                   patch.bytes + (both.begin - patch.place.begin), range_length(both));
    }
    return 0;
}

/* Never fails in the library's eyes: it does not clean up well after a write that does. */
static herr_t write_staged(H5FD_t *handle, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                           size_t size, const void *data)
{
    (void)transfer;
    struct staged_file *file = file_of(handle);
    struct error error;
    bool ok = file->direct && kind == H5FD_MEM_DRAW
                  ? write_at(file->descriptor, data, size, address, file->path, &error)
                  : add_patch(&file->patches, (struct patch_header){address, size}, data, &error);
    if (!ok && !file->failure.kind)
        file->failure = error;
    return 0;
}

/* The library marks a file as being written only if its driver has this. */
static herr_t take_no_lock(H5FD_t *handle, hbool_t exclusive)
{
    (void)handle, (void)exclusive;
    return 0;
}

static hid_t staged_driver;

static void register_staged_driver(void)
{
    static const H5FD_class_t operations = {
#ifdef H5FD_CLASS_VERSION
        .version = H5FD_CLASS_VERSION,
        .value = 401,
#endif
        .name = "tracemill-store",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_WEAK,
        .fapl_size = sizeof(struct staged_file *),
        .open = open_handle,
        .close = close_handle,
        .query = list_features,
        .get_eoa = get_end,
        .set_eoa = set_end,
        .get_eof = get_size,
        .get_handle = lend_descriptor,
        .read = read_patched,
        .write = write_staged,
        .lock = take_no_lock,
        .fl_map = H5FD_FLMAP_DICHOTOMY,
    };
    staged_driver = H5FDregister(&operations);
}

hid_t staged_open(struct staged_file *file, unsigned flags, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    hdf5_prepare();
    pthread_once(&once, register_staged_driver);

    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    hbool_t yes = true;
    /* The two named properties are h5clear's: they ignore the mark that a writer leaves, and let
     * a file that was cut short be recognised. */
    hid_t opened = H5I_INVALID_HID;
    if (H5Pset_driver(access, staged_driver, &file) >= 0 &&
        H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110) >= 0 &&
        H5Pset_metadata_read_attempts(access, METADATA_READ_ATTEMPTS) >= 0 &&
        H5Pset(access, "clear_status_flags", &yes) >= 0 &&
        H5Pset(access, "skip_eof_check", &yes) >= 0)
        opened = flags == H5F_ACC_TRUNC ? H5Fcreate(file->path, flags, H5P_DEFAULT, access)
                                        : H5Fopen(file->path, flags, access);
    if (opened < 0) {
        error_set_hdf5(error, ERROR_INPUT, "%s: cannot open it as HDF5", file->path);
        text_append(error->message, sizeof error->message, "; restore it from a copy");
    }
    H5Pclose(access);
    return opened;
}

struct staged_file *staged_create(int descriptor, const char *path, struct error *error)
{
    char *name = text_copy(path, error);
    struct staged_file *file = name ? allocate(1, sizeof *file, error) : NULL;
    if (!file) {
        free(name);
        close(descriptor);
        return NULL;
    }
    file->path = name;
    file->descriptor = descriptor;
    atomic_init(&file->references, 1);
    return file;
}

struct staged_file *staged_create_for_reading(const char *path, struct error *error)
{
    uint64_t size = 0;
    int descriptor = open_input_file(path, &size, error);
    return descriptor < 0 ? NULL : staged_create(descriptor, path, error);
}

/* Ours is a record lock, so that HDF5's flock, which every viewer holds, does not get in its way.
 * A program that writes through HDF5 holds that one exclusively. */
static bool take_lock(int descriptor, const char *path, struct error *error)
{
    bool taken = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    flock(descriptor, LOCK_UN);
    if (!taken && fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
        return true;
    if (taken || errno == EAGAIN || errno == EACCES)
        return fail_input(error,
                          "%s: another process is writing to it; wait for that to end, or choose "
                          "another file",
                          path);
    return fail_input(error, "%s: cannot lock it: %s; use a file system that has locks", path,
                      strerror(errno));
}

struct staged_file *staged_create_for_writing(const char *path, struct error *error)
{
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) {
        error_set(error, ERROR_INPUT, NULL, "%s: cannot write to it: %s; check its permissions",
                  path, strerror(errno));
        return NULL;
    }
    if (take_lock(descriptor, path, error))
        return staged_create(descriptor, path, error);
    close(descriptor);
    return NULL;
}

bool staged_has_writer(const struct staged_file *file)
{
    struct flock lock = {.l_type = F_RDLCK};
    return fcntl(file->descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void staged_release(struct staged_file *file)
{
    if (!file || --file->references > 0)
        return;
    close(file->descriptor);
    free(file->patches.bytes);
    free(file->path);
    free(file);
}

bool staged_check(const struct staged_file *file, struct error *error)
{
    if (file->failure.kind)
        *error = file->failure;
    return !file->failure.kind;
}

bool staged_prepare(struct staged_file *file, struct error *error)
{
    if (!staged_check(file, error))
        return false;
    uint64_t size = max_u64(patched_size(file), file->end);
    if (size > staged_size_on_disk(file) && ftruncate(file->descriptor, (off_t)size) != 0)
        return fail_to_write(file->path, error);
    return sync_file(file->descriptor, file->path, error);
}

bool staged_apply(struct staged_file *file, struct error *error)
{
    struct patch patch;
    for (size_t cursor = 0; next_patch(&file->patches, &cursor, &patch);) {
        if (!write_at(file->descriptor, patch.bytes, range_length(patch.place), patch.place.begin,
                      file->path, error))
            return false;
    }
    file->patches.size = 0;
    return sync_file(file->descriptor, file->path, error);
}
