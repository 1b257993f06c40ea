/* A recording is a secondary command buffer. Its queue encodes it, and destroys it too, since only
 * the queue knows when Vulkan has finished with a submission. */
#include "gpu/recording.h"

#include <stdlib.h>

#include "base/system/alloc.h"
#include "gpu/encoder.h"

struct recording *recording_create(const struct command *commands, size_t count)
{
    struct recording *recording = NEW(struct recording);
    recording->commands = commands;
    recording->command_count = count;
    return recording;
}

enum status recording_encode(struct recording *recording, const struct gpu *gpu, struct error *err)
{
    TRY(encoder_create_buffer(gpu, QUEUE_COMPUTE, VK_COMMAND_BUFFER_LEVEL_SECONDARY,
                              &recording->pool, &recording->buffer, err));
    const VkCommandBufferBeginInfo begin = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .pInheritanceInfo =
            &(VkCommandBufferInheritanceInfo){
                .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO},
    };
    TRY(result_check(vkBeginCommandBuffer(recording->buffer, &begin), "record commands", err));
    struct encoder encoder = {.gpu = gpu,
                              .kind = QUEUE_COMPUTE,
                              .commands = recording->buffer,
                              .descriptors = &recording->descriptors};
    for (size_t i = 0; i < recording->command_count && encoder.failure.status == STATUS_OK; i++)
        encoder_add(&encoder, &recording->commands[i]);
    if (encoder.failure.status == STATUS_OK)
        return result_check(vkEndCommandBuffer(recording->buffer), "record commands", err);
    *err = encoder.failure;
    return err->status;
}

void recording_destroy(struct recording *recording)
{
    if (recording->retired)
        mailbox_post(recording->retired, &recording->message);
    else
        free(recording);
}

void recording_free(struct recording *recording, const struct gpu *gpu)
{
    vkDestroyCommandPool(gpu->device, recording->pool, NULL);
    descriptors_free(gpu, &recording->descriptors);
    free(recording);
}
