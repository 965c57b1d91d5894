#include "traces/bytes/member.h"

#include <fcntl.h>

#include "base/memory.h"
#include "base/text.h"

void *member_create(size_t size, const struct source_ops *ops, int archive,
                    struct member_place place, const char *name, struct error *error)
{
    struct member *member = allocate(1, size, error);
    if (!member)
        return NULL;
    *member = (struct member){
        .source = {.ops = ops, .name = text_copy(name, error), .size = place.size},
        .place = place,
        .crc = place.is_adler, /* which starts from 1 */
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    member->source.descriptor = fcntl(archive, F_DUPFD_CLOEXEC, 0);
    if (member->source.descriptor < 0)
        error_set_errno(error, ERROR_FAILED, "%s: cannot open", name);
    else if (member->source.name)
        return member;
    source_close(&member->source);
    return NULL;
}

bool fail_damaged_member(const struct member *member, const char *cause, struct error *error)
{
    return fail_input(error, "%s: %s, so the archive is damaged; copy or save it again",
                      member->source.name, cause);
}

bool member_crc_matches(const struct member *member, struct error *error)
{
    return member->crc == member->place.crc ||
           fail_damaged_member(member,
                               member->place.is_adler ? "its checksum does not match"
                                                      : "its CRC checksum does not match",
                               error);
}
