/* The whole program. The build pastes in these files, so a driver needs none of them. */
#include "layout.h"

#include "common.cl"

#if FLOAT_LANES
#include "real.cl"

#include "float_sums.cl"
#else
#include "integer_sums.cl"
#endif

#include "fold_moments.cl"

#include "../power_table.h"

#include "powers.cl"

#if HAS_FP64
#include "finish.cl"
#endif
