/* Pipelines are kernels compiled by the driver. Creating one can take a second, so never do it on
 * the loop thread. */
#pragma once

#include <stddef.h>

#include "base/device/interface.h"
#include "base/system/blob.h"
#include "gpu/device.h"

struct pipeline;

/* Nothing here is borrowed past the call. */
struct pipeline_params {
    const char *name; /* For the log. */
    const uint32_t *spirv;
    size_t spirv_bytes;
    uint32_t threads; /* A built-in kernel's workgroup size. */
    /* A user's kernel's interface, within the device's limits. NULL for a built-in kernel. */
    const struct interface *interface;
    struct blob cache;        /* What an earlier build left in `cache_after`, or empty. */
    struct blob *cache_after; /* If not NULL, receives the driver's cache, which may be empty. */
};

MUST_USE enum status pipeline_create(struct gpu *gpu, const struct pipeline_params *params,
                                     struct pipeline **out, struct error *err);
/* No submission may still be using the pipeline. Accepts NULL. */
void pipeline_destroy(struct gpu *gpu, struct pipeline *pipeline);
