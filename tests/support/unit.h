/* What every unit test needs: cmocka, a scratch folder, and checks that show an error's message. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/error.h"

/* Fails the test with the error's message. The abort tells static analysis that it ends here. */
#define assert_ok(succeeded, error)                                                                \
    do {                                                                                           \
        if (!(succeeded)) {                                                                        \
            fail_msg("%s", (error)->message);                                                      \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

void assert_error(const struct error *error, enum error_kind kind, const char *part_of_message);

/* Setup and teardown that run a test inside a new, empty working folder. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);
#define scratch_test(function)                                                                     \
    cmocka_unit_test_setup_teardown(function, enter_scratch_folder, leave_scratch_folder)

/* SplitMix64, for seeded test data. */
uint64_t next_random(uint64_t *state);
