/* What became of a capture's attempts: each gave a stored trace or a loss. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum loss {
    LOSS_TRIGGER_TIMEOUT,
    LOSS_TARGET_SILENT,
    LOSS_BAD_CHECKSUM,
    LOSS_WRONG_CIPHERTEXT,
    LOSS_SHORT_READ,
    LOSS_OVERRUN,
    LOSS_CAUSES,
};

/* Those of the losses, then of the simulator's other faults, then NULL. */
extern const char *const fault_names[];

struct tally {
    uint64_t traces;
    uint64_t losses[LOSS_CAUSES];
    uint64_t clipped; /* among the traces */
    uint64_t reconnects;
};

uint64_t tally_lost(const struct tally *tally);

/* A new {"attempts", "stored", "lost", "losses": {CAUSE: count}, "clipped", "reconnects"}. */
json_t *tally_to_json(const struct tally *tally);
/* From any object with those members. */
struct tally tally_from_json(const json_t *object);
/* Of all the runs that a store's provenance lists. False if none of them kept count. */
bool tally_of_store(const json_t *provenance, uint64_t traces, struct tally *total);

/* "98 of 100 attempts stored, 2 lost (2 trigger timeout); 0 of 98 clipped" */
struct tally_text {
    char text[512];
};
struct tally_text tally_describe(const struct tally *tally);
