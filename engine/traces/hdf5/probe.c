#include "traces/hdf5/probe.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct probed_file {
    H5FD_t public_part;
    int descriptor; /* borrowed */
    haddr_t allocated_end;
};

/* A read into this is a question, and its answer is where the bytes would have come from. */
static _Thread_local struct chunk_place question;

static H5FD_t *driver_open(const char *name, unsigned flags, hid_t access, haddr_t largest)
{
    (void)name, (void)flags, (void)largest;
    const int *descriptor = H5Pget_driver_info(access);
    struct probed_file *file = descriptor ? calloc(1, sizeof *file) : NULL;
    if (file)
        file->descriptor = *descriptor;
    return (H5FD_t *)file;
}

static herr_t driver_close(H5FD_t *file)
{
    free(file);
    return 0;
}

static herr_t driver_query(const H5FD_t *file, unsigned long *features)
{
    (void)file;
    /* Nothing that buffers, so that a question reaches driver_read as it was asked. */
    *features = H5FD_FEAT_SUPPORTS_SWMR_IO;
    return 0;
}

static haddr_t driver_get_allocated_end(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)kind;
    return ((const struct probed_file *)file)->allocated_end;
}

static herr_t driver_set_allocated_end(H5FD_t *file, H5FD_mem_t kind, haddr_t end)
{
    (void)kind;
    ((struct probed_file *)file)->allocated_end = end;
    return 0;
}

static haddr_t driver_get_size(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)kind;
    struct stat status;
    return fstat(((const struct probed_file *)file)->descriptor, &status) == 0
               ? (haddr_t)status.st_size
               : HADDR_UNDEF;
}

static herr_t driver_read(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                          size_t size, void *data)
{
    (void)kind, (void)transfer;
    if (data == &question) {
        question.address = address;
        question.size = (uint32_t)size;
        return size <= UINT32_MAX ? 0 : -1;
    }
    ssize_t count = 1;
    size_t done = 0;
    while (done < size && count != 0) {
        count = pread(((struct probed_file *)file)->descriptor, (char *)data + done, size - done,
                      (off_t)(address + done));
        if (count < 0 && errno != EINTR)
            return -1;
        done += count > 0 ? (size_t)count : 0;
    }
    memset((char *)data + done, 0, size - done); /* the library reads ahead, past the end */
    return 0;
}

static herr_t driver_write(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                           size_t size, const void *data)
{
    (void)file, (void)kind, (void)transfer, (void)address, (void)size, (void)data;
    return -1;
}

static hid_t driver;

static void register_driver(void)
{
    static const H5FD_class_t class = {
#ifdef H5FD_CLASS_VERSION
        .version = H5FD_CLASS_VERSION,
        .value = 400, /* 256 to 511 are for drivers that are not published */
#endif
        .name = "tracemill-probe",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_WEAK,
        .fapl_size = sizeof(int),
        .open = driver_open,
        .close = driver_close,
        .query = driver_query,
        .get_eoa = driver_get_allocated_end,
        .set_eoa = driver_set_allocated_end,
        .get_eof = driver_get_size,
        .read = driver_read,
        .write = driver_write,
        .fl_map = H5FD_FLMAP_DICHOTOMY,
    };
    driver = H5FDregister(&class);
}

bool probe_open(struct probe *probe, hid_t file, int descriptor, const char *dataset)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_driver);

    *probe = (struct probe){H5I_INVALID_HID, H5I_INVALID_HID};
    unsigned intent = 0;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* The library's retries, for a live writer's sake, would take ages on a damaged file. */
    H5Pset_metadata_read_attempts(access, 1);
    if (H5Fget_intent(file, &intent) >= 0 && H5Pset_driver(access, driver, &descriptor) >= 0)
        probe->file = H5Fopen("probe", H5F_ACC_RDONLY | (intent & H5F_ACC_SWMR_READ), access);
    H5Pclose(access);

    struct error ignored;
    if (probe->file >= 0)
        probe->dataset = hdf5_open_object(probe->file, "", dataset, &ignored);
    if (probe->dataset < 0)
        probe_close(probe);
    return probe->dataset >= 0;
}

bool probe_chunk(const struct probe *probe, const hsize_t *origin, struct chunk_place *place)
{
    uint32_t skipped_filters = 0;
    question.size = 0;
    if (H5Dread_chunk(probe->dataset, H5P_DEFAULT, origin, &skipped_filters, &question) < 0)
        return false;
    *place = (struct chunk_place){question.address, question.size, skipped_filters};
    return place->size > 0;
}

void probe_close(struct probe *probe)
{
    if (probe->dataset >= 0)
        H5Oclose(probe->dataset);
    if (probe->file >= 0)
        H5Fclose(probe->file);
    *probe = (struct probe){H5I_INVALID_HID, H5I_INVALID_HID};
}
