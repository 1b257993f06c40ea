/* Records into a ring of command buffers, whose submissions one timeline semaphore counts. */
#include "gpu/queue.h"

#include <assert.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "gpu/descriptors.h"
#include "gpu/hazards.h"

/* What the commands of each kind of queue do, for its barriers. */
static const struct {
    VkPipelineStageFlags stages;
    VkAccessFlags reads, writes;
} scopes[] = {
    [QUEUE_COMPUTE] = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
                       VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT |
                           VK_ACCESS_TRANSFER_READ_BIT,
                       VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT},
    [QUEUE_TRANSFER] = {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
                        VK_ACCESS_TRANSFER_WRITE_BIT},
};

/* A timestamp at the start, and one after each lap. */
enum { MAX_STAMPS = QUEUE_MAX_LAPS + 1 };

struct frame {
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkQueryPool stamps; /* Null without FEATURE_TIMESTAMPS. */
    uint32_t laps;
    struct descriptors descriptors;
};

struct queue {
    struct gpu *gpu;
    enum queue_kind kind;
    VkQueue handle;
    VkSemaphore timeline;
    uint64_t submitted;
    uint64_t finished;
    struct frame frames[QUEUE_DEPTH];

    /* Of the submission being recorded. */
    struct frame *frame;
    struct hazards hazards;
    const struct pipeline *bound;
    struct error failure; /* To record a command, for queue_submit to report. */
};

static enum status create_frame(const struct gpu *gpu, enum queue_kind kind, struct frame *frame,
                                struct error *err)
{
    const VkCommandPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
        .queueFamilyIndex = gpu->adapter.queue_families[kind],
    };
    TRY(RESULT_MADE(vkCreateCommandPool(gpu->device, &pool, NULL, &frame->pool), frame->pool,
                    "create a command pool", err));
    const VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = frame->pool,
        .commandBufferCount = 1,
    };
    TRY(result_check(vkAllocateCommandBuffers(gpu->device, &commands, &frame->commands),
                     "create a command buffer", err));
    if (kind == QUEUE_TRANSFER || !caps_has(&gpu->adapter.caps, FEATURE_TIMESTAMPS))
        return STATUS_OK;

    const VkQueryPoolCreateInfo stamps = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
        .queryType = VK_QUERY_TYPE_TIMESTAMP,
        .queryCount = MAX_STAMPS,
    };
    TRY(RESULT_MADE(vkCreateQueryPool(gpu->device, &stamps, NULL, &frame->stamps), frame->stamps,
                    "create a query pool", err));
    vkResetQueryPool(gpu->device, frame->stamps, 0, MAX_STAMPS);
    return STATUS_OK;
}

enum status queue_create(struct gpu *gpu, enum queue_kind kind, struct queue **out,
                         struct error *err)
{
    struct queue *queue = NEW(struct queue);
    queue->gpu = gpu;
    queue->kind = kind;
    vkGetDeviceQueue(gpu->device, gpu->adapter.queue_families[kind], 0, &queue->handle);

    const VkSemaphoreCreateInfo timeline = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
        .pNext = &(VkSemaphoreTypeCreateInfo){.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                              .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE},
    };
    enum status status =
        RESULT_MADE(vkCreateSemaphore(gpu->device, &timeline, NULL, &queue->timeline),
                    queue->timeline, "create a timeline", err);
    for (size_t i = 0; i < QUEUE_DEPTH && status == STATUS_OK; i++)
        status = create_frame(gpu, kind, &queue->frames[i], err);

    if (status == STATUS_OK)
        *out = queue;
    else
        queue_destroy(queue);
    return status;
}

void queue_destroy(struct queue *queue)
{
    if (!queue)
        return;
    VkDevice device = queue->gpu->device;
    vkQueueWaitIdle(queue->handle);
    for (size_t i = 0; i < QUEUE_DEPTH; i++) {
        vkDestroyQueryPool(device, queue->frames[i].stamps, NULL);
        vkDestroyCommandPool(device, queue->frames[i].pool, NULL);
        descriptors_free(queue->gpu, &queue->frames[i].descriptors);
    }
    vkDestroySemaphore(device, queue->timeline, NULL);
    free(queue);
}

/* Written once all earlier commands are done, so laps never overlap and their times add up. */
static void stamp(const struct frame *frame)
{
    if (frame->stamps)
        vkCmdWriteTimestamp(frame->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, frame->stamps,
                            frame->laps);
}

enum status queue_begin(struct queue *queue, struct error *err)
{
    assert(queue->submitted - queue->finished < QUEUE_DEPTH);
    struct frame *frame = &queue->frames[queue->submitted % QUEUE_DEPTH];
    const VkCommandBufferBeginInfo begin = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
    };
    TRY(result_check(vkResetCommandPool(queue->gpu->device, frame->pool, 0), "reset commands",
                     err));
    TRY(result_check(vkBeginCommandBuffer(frame->commands, &begin), "record commands", err));
    descriptors_reset(queue->gpu, &frame->descriptors);
    frame->laps = 0;
    stamp(frame);
    queue->frame = frame;
    queue->hazards.count = 0;
    queue->bound = NULL;
    return STATUS_OK;
}

static void barrier(const struct queue *queue, bool host_too)
{
    VkPipelineStageFlags stages = scopes[queue->kind].stages;
    const VkMemoryBarrier memory = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = scopes[queue->kind].writes,
        .dstAccessMask = scopes[queue->kind].reads | scopes[queue->kind].writes |
                         (host_too ? VK_ACCESS_HOST_READ_BIT : 0),
    };
    vkCmdPipelineBarrier(queue->frame->commands, stages,
                         stages | (host_too ? VK_PIPELINE_STAGE_HOST_BIT : 0), 0, 1, &memory, 0,
                         NULL, 0, NULL);
}

static void order_after_conflicts(struct queue *queue, const struct access *accesses, size_t count)
{
    if (hazards_add(&queue->hazards, accesses, count))
        barrier(queue, false);
}

static void bind_pipeline(struct queue *queue, const struct pipeline *pipeline)
{
    if (queue->bound != pipeline)
        vkCmdBindPipeline(queue->frame->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
    queue->bound = pipeline;
}

static void record_dispatch(struct queue *queue, const struct dispatch *dispatch)
{
    VkCommandBuffer commands = queue->frame->commands;
    order_after_conflicts(queue, dispatch->accesses, dispatch->access_count);
    bind_pipeline(queue, dispatch->pipeline);

    const uint32_t header[2] = {dispatch->first_group};
    VkPipelineLayout layout = queue->gpu->layout;
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof header, header);
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, sizeof header,
                       dispatch->param_bytes, dispatch->params);
    vkCmdDispatch(commands, dispatch->groups, 1, 1);
}

/* Its barrier is its own, since holding up this stage would slow all the others. */
static void dispatch_indirectly(VkCommandBuffer commands, struct extent size)
{
    const VkMemoryBarrier memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                    .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                    .dstAccessMask = VK_ACCESS_INDIRECT_COMMAND_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                         VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, 0, 1, &memory, 0, NULL, 0, NULL);
    struct buffer_place place = extent_place(size);
    vkCmdDispatchIndirect(commands, place.buffer, place.offset);
}

static void record_user_dispatch(struct queue *queue, const struct user_dispatch *dispatch)
{
    if (queue->failure.status != STATUS_OK)
        return;
    VkCommandBuffer commands = queue->frame->commands;
    size_t count = dispatch->interface->binding_count;
    order_after_conflicts(queue, dispatch->accesses, count + dispatch->indirect);
    bind_pipeline(queue, dispatch->pipeline);
    if (descriptors_bind(queue->gpu, &queue->frame->descriptors, commands, dispatch,
                         &queue->failure) != STATUS_OK)
        return;
    if (dispatch->push_bytes > 0)
        vkCmdPushConstants(commands, dispatch->pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           dispatch->push_bytes, dispatch->push);
    if (dispatch->indirect)
        dispatch_indirectly(commands, dispatch->accesses[count].extent);
    else
        vkCmdDispatch(commands, dispatch->groups[0], dispatch->groups[1], dispatch->groups[2]);
}

static void record_copy(struct queue *queue, struct extent to, struct extent from)
{
    order_after_conflicts(queue, (struct access[]){{to, true}, {from, false}}, 2);
    struct buffer_place target = extent_place(to);
    struct buffer_place source = extent_place(from);
    const VkBufferCopy region = {source.offset, target.offset, to.size};
    vkCmdCopyBuffer(queue->frame->commands, source.buffer, target.buffer, 1, &region);
}

static void record_fill(struct queue *queue, struct extent to, uint32_t word)
{
    order_after_conflicts(queue, &(struct access){to, true}, 1);
    struct buffer_place target = extent_place(to);
    vkCmdFillBuffer(queue->frame->commands, target.buffer, target.offset, to.size, word);
}

void queue_record(struct queue *queue, const struct command *command)
{
    switch (command->kind) {
    case COMMAND_DISPATCH:
        record_dispatch(queue, &command->dispatch);
        break;
    case COMMAND_USER_DISPATCH:
        record_user_dispatch(queue, command->user_dispatch);
        break;
    case COMMAND_COPY:
        record_copy(queue, command->copy.to, command->copy.from);
        break;
    case COMMAND_FILL:
        record_fill(queue, command->fill.to, command->fill.word);
        break;
    }
}

void queue_lap(struct queue *queue)
{
    assert(queue->frame->laps < QUEUE_MAX_LAPS);
    queue->frame->laps++;
    stamp(queue->frame);
}

enum status queue_submit(struct queue *queue, struct error *err)
{
    if (queue->failure.status != STATUS_OK) {
        *err = queue->failure;
        return err->status;
    }
    /* This also orders the next submission after this one, so that it starts with no hazards. */
    VkCommandBuffer commands = queue->frame->commands;
    barrier(queue, true);
    TRY(result_check(vkEndCommandBuffer(commands), "record commands", err));

    uint64_t value = queue->submitted + 1;
    const VkTimelineSemaphoreSubmitInfo timeline = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &value,
    };
    const VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = &timeline,
        .commandBufferCount = 1,
        .pCommandBuffers = &commands,
        .signalSemaphoreCount = 1,
        .pSignalSemaphores = &queue->timeline,
    };
    TRY(result_check(vkQueueSubmit(queue->handle, 1, &info, VK_NULL_HANDLE), "submit work", err));
    queue->submitted = value;
    return STATUS_OK;
}

static enum status read_laps(const struct gpu *gpu, const struct frame *frame, uint64_t *lap_ns,
                             struct error *err)
{
    uint64_t ticks[MAX_STAMPS] = {0};
    if (frame->stamps) {
        TRY(result_check(vkGetQueryPoolResults(gpu->device, frame->stamps, 0, frame->laps + 1,
                                               sizeof ticks, ticks, sizeof ticks[0],
                                               VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                         "read timestamps", err));
        vkResetQueryPool(gpu->device, frame->stamps, 0, frame->laps + 1);
    }
    uint32_t bits = gpu->adapter.timestamp_bits;
    uint64_t mask = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
    for (uint32_t i = 0; i < frame->laps; i++)
        lap_ns[i] = (uint64_t)((double)((ticks[i + 1] - ticks[i]) & mask) *
                               gpu->adapter.timestamp_period_ns);
    return STATUS_OK;
}

enum status queue_finish(struct queue *queue, uint64_t timeout_ns, uint64_t lap_ns[QUEUE_MAX_LAPS],
                         struct error *err)
{
    assert(queue->finished < queue->submitted);
    const VkSemaphoreWaitInfo wait = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
        .semaphoreCount = 1,
        .pSemaphores = &queue->timeline,
        .pValues = &(uint64_t){queue->finished + 1},
    };
    VkResult result = vkWaitSemaphores(queue->gpu->device, &wait, timeout_ns);
    if (result == VK_TIMEOUT)
        return STATUS_PENDING;
    TRY(result_check(result, "wait for work", err));
    return read_laps(queue->gpu, &queue->frames[queue->finished++ % QUEUE_DEPTH], lap_ns, err);
}
