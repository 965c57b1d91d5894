#include "acquisition.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "clipping.h"
#include "plan.h"
#include "texts.h"

#define RECONNECT_PAUSE_SECONDS 0.1

/* A row keeps its texts until it has its trace, so no loss can favour some texts or a group. */
static void choose_texts(struct acquisition *acquisition, const struct capture_batch *batch)
{
    const struct capture_config *config = acquisition->context.config;
    const size_t field_count = acquisition->format.field_count;
    for (uint64_t trace = acquisition->texts_chosen;
         field_count > 0 && trace < batch->first_trace + batch->count; trace++) {
        const size_t row = trace - batch->first_trace;
        texts_choose_key(config, trace, batch->fields[CAPTURE_KEY] + row * AES_BLOCK);
        const enum text_group group =
            texts_choose(config, trace, batch->fields[CAPTURE_PLAINTEXT] + row * AES_BLOCK);
        if (config->texts == TEXTS_TVLA)
            batch->fields[field_count - 1][row] = (uint8_t)group;
        acquisition->texts_chosen = trace + 1;
    }
}

static bool check_answer(struct acquisition *acquisition, const struct capture_batch *batch,
                         size_t row, struct fault *fault)
{
    if (acquisition->context.config->check_answers != FLAG_TRUE)
        return true;
    const uint8_t *key = batch->fields[CAPTURE_KEY] + row * AES_BLOCK;
    if (memcmp(key, acquisition->aes.round_keys[0], AES_BLOCK) != 0)
        aes128_expand(&acquisition->aes, key);
    uint8_t right[AES_BLOCK];
    aes128_encrypt(&acquisition->aes, batch->fields[CAPTURE_PLAINTEXT] + row * AES_BLOCK, right);
    return memcmp(right, batch->fields[CAPTURE_CIPHERTEXT] + row * AES_BLOCK, AES_BLOCK) == 0 ||
           fail_attempt(fault, LOSS_WRONG_CIPHERTEXT,
                        "the answer is not AES-128 of the text under capture.key; for a target "
                        "that does something else, set capture.check_answers = false");
}

static bool attempt_rows(struct acquisition *acquisition, struct capture_batch *batch,
                         struct tally *tallies, struct fault *fault)
{
    struct tally *tally = &acquisition->tally;
    const size_t samples = acquisition->context.config->samples;
    const size_t trace_bytes = samples * value_size(acquisition->format.type);
    choose_texts(acquisition, batch);
    batch->follows_loss = acquisition->failures_in_a_row > 0;
    const bool ok = acquisition->driver->acquire(acquisition->device, batch, fault);
    tally->losses[LOSS_OVERRUN] += batch->overruns;
    for (size_t row = 0; row < batch->count; row++) {
        if (!check_answer(acquisition, batch, row, fault))
            return false;
        tally->traces++;
        tally->clipped +=
            is_clipped(&acquisition->format, (char *)batch->samples + row * trace_bytes, samples);
        tallies[row] = *tally;
        acquisition->failures_in_a_row = 0;
    }
    return ok;
}

static bool reconnect(struct acquisition *acquisition, struct fault *fault)
{
    const double seconds = acquisition->context.config->hardware.reconnect_seconds;
    const double limit = clock_seconds() + seconds;
    while (!acquisition->driver->reconnect(acquisition->device, fault)) {
        if (fault->kind == FAULT_FATAL || fault->kind == FAULT_STOPPED)
            return false;
        if (clock_seconds() >= limit) {
            error_prefix(&fault->error,
                         "the device was unplugged and is not back after capture.reconnect_seconds "
                         "= %g",
                         seconds);
            return false;
        }
        if (!pause_unless(&acquisition->context.stopping, RECONNECT_PAUSE_SECONDS, fault))
            return false;
    }
    acquisition->tally.reconnects++;
    return true;
}

/* Counts the loss, and says whether to go on. */
static bool get_over(struct acquisition *acquisition, struct fault *fault)
{
    if (fault->kind == FAULT_STOPPED)
        return false;
    acquisition->tally.losses[fault->kind < LOSS_CAUSES ? fault->kind : LOSS_SHORT_READ]++;
    ring_publish(acquisition->ring, &acquisition->tally);
    if (fault->kind == FAULT_FATAL)
        return false;
    if (++acquisition->failures_in_a_row >= acquisition->context.config->max_failures) {
        error_prefix(&fault->error,
                     "failures in a row have reached capture.max_failures = %" PRIu64 "; the last",
                     acquisition->failures_in_a_row);
        return false;
    }
    return fault->kind != FAULT_UNPLUGGED || reconnect(acquisition, fault);
}

static void *acquire_all(void *argument)
{
    struct acquisition *acquisition = argument;
    struct capture_batch batch;
    struct tally *tallies;
    struct fault fault = {0};
    bool goes_on = true;
    while (goes_on && ring_reserve(acquisition->ring, &batch, &tallies)) {
        goes_on =
            attempt_rows(acquisition, &batch, tallies, &fault) || get_over(acquisition, &fault);
        ring_publish(acquisition->ring, &acquisition->tally);
    }
    if (!goes_on && fault.kind != FAULT_STOPPED) {
        acquisition->failure = fault.error;
        acquisition->failure.kind = ERROR_FAILED;
    }
    ring_finish(acquisition->ring);
    return NULL;
}

bool acquisition_open(struct acquisition *acquisition, const struct capture_config *config,
                      unsigned threads, struct error *error)
{
    acquisition->context.config = config;
    acquisition->context.threads = threads;
    acquisition->driver = driver_for(config);
    acquisition->format = capture_format_of(config);
    aes128_expand(&acquisition->aes, config->key.bytes);
    acquisition->device =
        acquisition->driver->open(&acquisition->context, &acquisition->format, error);
    return acquisition->device != NULL;
}

bool acquisition_start(struct acquisition *acquisition, uint64_t first_trace, struct error *error)
{
    acquisition->texts_chosen = first_trace;
    acquisition->ring =
        ring_create(acquisition->context.config, &acquisition->format, first_trace, error);
    if (!acquisition->ring)
        return false;
    /* The thread inherits this mask, so no signal interrupts a transfer. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(&acquisition->thread, NULL, acquire_all, acquisition);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    acquisition->is_running = !failure;
    return !failure || fail_run(error, "cannot start a thread: %s", strerror(failure));
}

void acquisition_stop(struct acquisition *acquisition)
{
    atomic_store(&acquisition->context.stopping, true);
    ring_close(acquisition->ring);
}

bool acquisition_close(struct acquisition *acquisition, struct error *error)
{
    if (acquisition->is_running) {
        acquisition_stop(acquisition);
        pthread_join(acquisition->thread, NULL);
    }
    ring_destroy(acquisition->ring);
    if (acquisition->device)
        acquisition->driver->close(acquisition->device);
    if (acquisition->failure.kind)
        *error = acquisition->failure;
    return !acquisition->failure.kind;
}
