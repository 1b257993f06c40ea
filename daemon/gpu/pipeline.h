/* Kernels in the driver's own form. Making one can take a second, so keep it off the loop. */
#pragma once

#include <stddef.h>

#include "gpu/device.h"

struct pipeline;

/* A kernel that takes push constants and no descriptors. */
struct pipeline_params {
    const char *name; /* For the log. */
    const uint32_t *spirv;
    size_t spirv_bytes;
    uint32_t threads;
};

MUST_USE enum status pipeline_create(struct gpu *gpu, const struct pipeline_params *params,
                                     struct pipeline **out, struct error *err);
/* Once no submission uses it. Accepts NULL. */
void pipeline_destroy(struct gpu *gpu, struct pipeline *pipeline);
