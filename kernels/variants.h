/* Each variant fills its slots in the table. For dispatch.c alone. */
#pragma once

#include "kernels.h"

void install_scalar_kernels(struct kernels *kernels);
