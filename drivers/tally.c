#include "tally.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

const char *const fault_names[] = {"trigger_timeout",  "target_silent", "bad_checksum",
                                   "wrong_ciphertext", "short_read",    "overrun",
                                   "unplug",           "clip",          NULL};

uint64_t tally_lost(const struct tally *tally)
{
    uint64_t lost = 0;
    for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
        lost += tally->losses[cause];
    return lost;
}

json_t *tally_to_json(const struct tally *tally)
{
    json_t *losses = json_object();
    for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
        json_object_set_new(losses, fault_names[cause],
                            json_integer((json_int_t)tally->losses[cause]));
    const uint64_t lost = tally_lost(tally);
    const uint64_t attempts = tally->traces + lost;
    return json_pack("{sI sI sI so sI sI}", "attempts", (json_int_t)attempts, "stored",
                     (json_int_t)tally->traces, "lost", (json_int_t)lost, "losses", losses,
                     "clipped", (json_int_t)tally->clipped, "reconnects",
                     (json_int_t)tally->reconnects);
}

static void add_counts(struct tally *tally, const json_t *object)
{
    for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
        tally->losses[cause] += count_of(json_object_get(object, "losses"), fault_names[cause]);
    tally->clipped += count_of(object, "clipped");
    tally->reconnects += count_of(object, "reconnects");
}

struct tally tally_from_json(const json_t *object)
{
    struct tally tally = {.traces = count_of(object, "stored")};
    add_counts(&tally, object);
    return tally;
}

/* The traces are the store's own count: a record that a kill cut short has every committed loss,
 * but may lack the last traces. */
bool tally_of_store(const json_t *provenance, uint64_t traces, struct tally *total)
{
    *total = (struct tally){.traces = traces};
    const json_t *records = json_object_get(provenance, "captures");
    bool counted = false;
    for (size_t i = 0; i < json_array_size(records); i++) {
        add_counts(total, json_array_get(records, i));
        counted |= json_object_get(json_array_get(records, i), "attempts") != NULL;
    }
    return counted;
}

struct tally_text tally_describe(const struct tally *tally)
{
    struct tally_text line = {""};
    const uint64_t lost = tally_lost(tally);
    text_append(line.text, sizeof line.text,
                "%" PRIu64 " of %" PRIu64 " attempts stored, %" PRIu64 " lost", tally->traces,
                tally->traces + lost, lost);
    const char *lead = " (";
    for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
        if (!tally->losses[cause])
            continue;
        text_append(line.text, sizeof line.text, "%s%" PRIu64 " %s", lead, tally->losses[cause],
                    fault_names[cause]);
        lead = ", ";
    }
    for (char *underscore; (underscore = strchr(line.text, '_'));)
        *underscore = ' ';
    text_append(line.text, sizeof line.text, "%s; %" PRIu64 " of %" PRIu64 " clipped",
                lost ? ")" : "", tally->clipped, tally->traces);
    if (tally->reconnects)
        text_append(line.text, sizeof line.text, "; %" PRIu64 " reconnect%s", tally->reconnects,
                    tally->reconnects == 1 ? "" : "s");
    return line;
}
