#include "support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

static char *scratch_folder;

void assert_error(const struct error *error, enum error_kind kind, const char *part_of_message)
{
    if (!strstr(error->message, part_of_message))
        fail_msg("\"%s\" lacks \"%s\"", error->message, part_of_message);
    assert_int_equal(error->kind, kind);
}

int enter_scratch_folder(void **state)
{
    (void)state;
    struct error error = {0};
    const char *parent = getenv("TMPDIR");
    scratch_folder = text_format(&error, "%s/tracemill-test-XXXXXX", parent ? parent : "/tmp");
    return scratch_folder && mkdtemp(scratch_folder) ? chdir(scratch_folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int leave_scratch_folder(void **state)
{
    (void)state;
    int failed = chdir("/") || nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(scratch_folder);
    return failed;
}

uint64_t next_random(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}
