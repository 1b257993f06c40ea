/* Writes commands into one Vulkan command buffer, with a barrier wherever two conflict. */
#pragma once

#include "base/async/mailbox.h"
#include "gpu/descriptors.h"
#include "gpu/hazards.h"

/* Fill in the first four members, and zero the rest. */
struct encoder {
    const struct gpu *gpu;
    enum queue_kind kind;
    VkCommandBuffer commands;
    struct descriptors *descriptors;
    struct hazards hazards;
    const struct pipeline *bound;
    struct error failure; /* Of a command that could not be written. */
};

/* The inside of a recording. All but the commands are set by the queue that first submits it. */
struct recording {
    const struct command *commands;
    size_t command_count;
    struct mailbox *retired; /* Where it goes to be destroyed. */
    struct message message;
    VkCommandPool pool;
    VkCommandBuffer buffer;
    struct descriptors descriptors;
    uint64_t last_serial; /* Of the last submission that it is in. */
};

/* A recording must have been encoded first. */
void encoder_add(struct encoder *encoder, const struct command *command);
void encoder_barrier(enum queue_kind kind, VkCommandBuffer commands, bool host_too);

/* Creates a pool, and a command buffer of this level in it. */
MUST_USE enum status encoder_create_buffer(const struct gpu *gpu, enum queue_kind kind,
                                           VkCommandBufferLevel level, VkCommandPool *pool,
                                           VkCommandBuffer *out, struct error *err);

/* Writes the recording's commands into a secondary command buffer of its own. */
MUST_USE enum status recording_encode(struct recording *recording, const struct gpu *gpu,
                                      struct error *err);
/* No submission that it is in may be pending. */
void recording_free(struct recording *recording, const struct gpu *gpu);
