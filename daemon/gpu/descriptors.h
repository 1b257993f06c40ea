/* Descriptor sets for the users' kernels in one submission. They are all given back at once. */
#pragma once

#include "gpu/internal.h"

/* A zeroed one is empty. It keeps as many pools as its largest submission needed. */
struct descriptors {
    VkDescriptorPool *pools;
    size_t pool_count;
    size_t pools_used;
    uint32_t taken; /* From the last of those. */

    /* What is bound now. Jobs that update the same buffers in place need nothing new. */
    const struct pipeline *pipeline;
    struct extent extents[MAX_BINDINGS];
};

/* Points the dispatch's bindings at their extents, and no further. */
MUST_USE enum status descriptors_bind(const struct gpu *gpu, struct descriptors *descriptors,
                                      VkCommandBuffer commands,
                                      const struct user_dispatch *dispatch, struct error *err);

/* These two are for when the submission has finished. */
void descriptors_reset(const struct gpu *gpu, struct descriptors *descriptors);
void descriptors_free(const struct gpu *gpu, struct descriptors *descriptors);
