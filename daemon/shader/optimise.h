/* Optimises the SPIR-V of built-in kernels. */
#pragma once

#include <stddef.h>

#include "base/system/blob.h"
#include "proto/base/error.h"

/* The passes, as flags of spirv-opt. It is empty if the SPIRV-Tools at hand is too old to trust. */
extern const char optimiser_passes[];

/* For any thread. The caller frees `out`. `file` names the kernel in errors. */
MUST_USE enum status spirv_optimise(const char *file, const void *spirv, size_t size,
                                    struct blob *out, struct error *err);
