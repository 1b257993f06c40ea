/* Descriptor sets for the users' kernels in one submission. They are all freed at once. */
#pragma once

#include "gpu/internal.h"

/* Starts zeroed, and keeps as many pools as its largest submission needed. */
struct descriptors {
    VkDescriptorPool *pools;
    size_t pool_count;
    size_t pools_used;
    uint32_t taken; /* Descriptors taken from the last pool in use. */

    /* What is bound now, so that jobs which update the same buffers in place need no new sets. */
    const struct pipeline *pipeline;
    struct extent extents[MAX_BINDINGS];
};

/* Binds each of the dispatch's bindings to exactly its extent. */
MUST_USE enum status descriptors_bind(const struct gpu *gpu, struct descriptors *descriptors,
                                      VkCommandBuffer commands,
                                      const struct user_dispatch *dispatch, struct error *err);

/* These two are for when the submission has finished. */
void descriptors_reset(const struct gpu *gpu, struct descriptors *descriptors);
void descriptors_free(const struct gpu *gpu, struct descriptors *descriptors);
