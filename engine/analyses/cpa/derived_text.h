/* Fields that are computed from a text: what an S-box sees, where that is not the text itself. */
#pragma once

#include "cipher/aes.h"
#include "traces/trace_set.h"

/* In the inner round's field, the partners for a register distance follow the 16 text bytes. */
#define INNER_PARTNERS AES_BLOCK

/* Both fill in `derived`, whose `values` are to be closed, and which borrows the text's name. */
bool derive_des_inputs(struct field *derived, const struct field *text, struct error *error);
bool derive_inner_round(struct field *derived, const struct field *text, bool from_end,
                        const uint8_t outer_key[AES_BLOCK], struct error *error);
