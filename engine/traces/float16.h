/* IEEE half-precision values, presented as the float32 values that they equal. */
#pragma once

#include "traces/array.h"

/* `bits` is an array of uint16. Takes it over, also on failure, and passes a NULL on. */
struct array *widen_float16(struct array *bits, struct error *error);
