/* Turns a run that has its memory into commands for the device, and reads back what they left. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/log.h"
#include "base/system/numeric.h"
#include "engine/internal.h"
#include "engine/execution/execution.h"
#include "engine/memory/guard.h"

/* What even an empty dispatch is taken to cost, which bounds how many are in flight. */
#define DISPATCH_OVERHEAD_NS (10 * NS_PER_US)

_Static_assert((int)PLAN_ALIGNMENT <= (int)BLOCK_ALIGNMENT,
               "plans count on their blocks' alignment");

struct command_list {
    struct arena *arena;
    ARRAY(struct command) commands;
};

/* `number` is as in a step or a region. NULL if it is 0, or the form is not kept. */
static struct prepacked *kept_prepacked(const struct execution *execution, uint32_t number)
{
    return number ? execution->prepacked_list[number - 1] : NULL;
}

static struct extent locate(const struct execution *execution, const struct plan_region *region)
{
    const struct prepacked *prepacked = kept_prepacked(execution, region->prepacked);
    if (prepacked)
        return extent_part(prepacked->spare.block.extent, 0, region->size);
    struct extent memory = execution->scratch;
    if (region->space == SPACE_INPUT)
        memory = execution->inputs[region->index].version->contents;
    else if (region->space == SPACE_OUTPUT)
        memory = execution->outputs[region->index]->contents;
    return extent_part(memory, region->offset, region->size);
}

/* The place in scratch of the params that are at this offset in the host block. */
static struct extent params_on_device(const struct execution *execution, uint64_t host_offset,
                                      uint64_t size)
{
    return extent_part(
        execution->scratch,
        execution->plan->scratch_bytes + host_offset - execution->host_offsets.params, size);
}

static struct extent guards_on_host(const struct execution *execution, size_t index)
{
    uint64_t size = UINT64_C(2) * GUARD_BYTES;
    return extent_part(execution->host.extent, execution->host_offsets.guards + index * size, size);
}

/* Writes the addresses into a step's params. Those too large to push go to *host_offset. */
static struct dispatch resolve_step(struct execution *execution, const struct plan_step *step,
                                    uint64_t *host_offset)
{
    char *params = arena_copy(&execution->arena, step->params, step->param_bytes);
    struct access *accesses = ARENA_NEW(&execution->arena, struct access, step->access_count + 1);
    for (uint32_t i = 0; i < step->access_count; i++) {
        const struct plan_access *planned = &step->accesses[i];
        accesses[i] = (struct access){locate(execution, &planned->region), planned->writes};
        uint64_t address = extent_address(accesses[i].extent);
        memcpy(params + planned->param_offset, &address, sizeof address);
    }
    struct dispatch dispatch = {
        .pipeline = kernel_pipeline(execution->kernels[step->kernel]),
        .params = params,
        .param_bytes = step->param_bytes,
        .accesses = accesses,
        .access_count = step->access_count,
    };
    if (plan_params_fit_push(engine_caps(execution->engine), step->param_bytes))
        return dispatch;

    memcpy(extent_mapped(execution->host.extent) + *host_offset, params, step->param_bytes);
    struct extent block = params_on_device(execution, *host_offset, step->param_bytes);
    *host_offset += step->param_bytes;
    accesses[dispatch.access_count++] = (struct access){block, false};
    uint64_t address = extent_address(block);
    memcpy(params, &address, sizeof address);
    dispatch.param_bytes = sizeof address;
    return dispatch;
}

static struct command resolve_user_step(struct execution *execution, const struct plan_step *step)
{
    struct access *accesses = ARENA_NEW(&execution->arena, struct access, step->access_count);
    for (uint32_t i = 0; i < step->access_count; i++)
        accesses[i] =
            (struct access){locate(execution, &step->accesses[i].region), step->accesses[i].writes};
    const struct kernel *kernel = execution->kernels[step->kernel];
    const struct plan_grid *grid = step->grid;
    const struct user_dispatch dispatch = {
        .pipeline = kernel_pipeline(kernel),
        .interface = &kernel_module(kernel)->interface,
        .accesses = accesses,
        .push = grid->push,
        .push_bytes = grid->push_bytes,
        .groups = {grid->groups[0], grid->groups[1], grid->groups[2]},
        .indirect = grid->gated,
    };
    return (struct command){.kind = COMMAND_USER_DISPATCH,
                            .user_dispatch =
                                arena_copy(&execution->arena, &dispatch, sizeof dispatch)};
}

void execution_start(struct execution *execution)
{
    const struct plan *plan = execution->plan;
    execution_take_over_bases(execution);
    execution->turns = ARENA_NEW(&execution->arena, uint32_t, plan->status_count);
    memcpy(extent_mapped(execution->host.extent), plan->constants, plan->constant_bytes);
    execution->dispatches = ARENA_NEW(&execution->arena, struct command, plan->steps.count);
    uint64_t host_offset = execution->host_offsets.params;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct plan_step *step = &plan->steps.items[i];
        execution->dispatches[i] =
            step->grid ? resolve_user_step(execution, step)
                       : (struct command){.kind = COMMAND_DISPATCH,
                                          .dispatch = resolve_step(execution, step, &host_offset)};
    }
}

static void add(struct command_list *list, struct command command)
{
    if (command.kind != COMMAND_COPY || command.copy.to.size > 0)
        *ARRAY_PUSH(list->arena, &list->commands) = command;
}

static void add_opening(struct execution *execution, struct command_list *list)
{
    for (size_t i = 0; i < execution_memory_count(execution); i++) {
        struct execution_memory memory = execution_memory(execution, i);
        const struct version *base = execution_memory_base(execution, i);
        if (execution->engine->guard_memory && !execution->takes_over[i])
            add(list, guard_poison(memory.block));
        if (base && !execution->takes_over[i])
            add(list, command_copy(*memory.contents, base->contents));
    }

    uint64_t constants = execution->plan->constant_bytes;
    add(list, command_copy(extent_part(execution->scratch, 0, constants),
                           extent_part(execution->host.extent, 0, constants)));
    uint64_t offset = execution->host_offsets.params;
    uint64_t size = execution->host_offsets.statuses - offset;
    add(list, command_copy(params_on_device(execution, offset, size),
                           extent_part(execution->host.extent, offset, size)));
}

static void add_status_read(const struct execution *execution, struct command_list *list)
{
    uint64_t size = execution->host_offsets.returns - execution->host_offsets.statuses;
    add(list,
        command_copy(extent_part(execution->host.extent, execution->host_offsets.statuses, size),
                     extent_part(execution->scratch, 0, size)));
}

static struct plan_status status_on_host(const struct execution *execution, uint32_t index)
{
    struct plan_status status;
    memcpy(&status,
           extent_mapped(execution->host.extent) + execution->host_offsets.statuses +
               index * sizeof status,
           sizeof status);
    return status;
}

static const struct plan_check *failed_check(const struct execution *execution)
{
    for (size_t i = 0; i < execution->plan->checks.count; i++)
        if (status_on_host(execution, execution->plan->checks.items[i].status).raised)
            return &execution->plan->checks.items[i];
    return NULL;
}

/* A look leaves the device idle for a round trip, and a turn past the end costs empty dispatches.
 * So look after 4, 8, 16 and 32 turns, and then after every 64. */
static bool is_time_to_look(uint32_t turns)
{
    return turns % 64 == 0 || (turns >= 4 && turns < 64 && (turns & (turns - 1)) == 0);
}

static void leave_step(struct execution *execution, const struct plan_step *step, bool again)
{
    execution->next_step = again ? step->loop->first_step : execution->next_step + 1;
    if (step->loop && !again)
        execution->turns[step->loop->status] = 0;
}

static void finish_step(struct execution *execution, const struct plan_step *step)
{
    execution->next_group = 0;
    if (kept_prepacked(execution, step->prepacked))
        kept_prepacked(execution, step->prepacked)->made = true;
    const struct plan_loop *loop = step->loop;
    bool again = loop && ++execution->turns[loop->status] < loop->max_turns;
    bool may_end = again && (loop->ends_early || execution->plan->checks.count > 0);
    if (may_end && is_time_to_look(execution->turns[loop->status]))
        execution->paused = step;
    else
        leave_step(execution, step, again);
}

void execution_resume(struct execution *execution)
{
    leave_step(execution, execution->paused,
               !status_on_host(execution, execution->paused->loop->status).raised);
    execution->paused = NULL;
    if (failed_check(execution)) /* The job has failed, and its loop might now never settle. */
        execution->next_step = execution->plan->steps.count;
}

/* lavapipe makes a kernel's machine code at its first dispatch, which can take seconds. So that one
 * has no workgroups and a slice to itself: others get their turns, and it is not taken for a hang.
 */
static bool add_warm_up(struct execution *execution, struct command_list *list, struct slice *slice)
{
    struct kernel *kernel =
        execution->kernels[execution->plan->steps.items[execution->next_step].kernel];
    if (!kernel_needs_warm_up(kernel))
        return false;
    if (slice->dispatches > 0)
        return true;
    kernel_note_warm_up(kernel);

    struct command empty = execution->dispatches[execution->next_step];
    if (empty.kind == COMMAND_USER_DISPATCH) {
        struct user_dispatch dispatch = *empty.user_dispatch;
        dispatch.groups[0] = 0;
        dispatch.indirect = false;
        empty.user_dispatch = arena_copy(list->arena, &dispatch, sizeof dispatch);
    }
    add(list, empty);
    slice->compiles = true;
    slice->work.cost_ns = PLAN_STEP_NS;
    slice->work.grace_ns = execution->engine->limits.compile_seconds * NS_PER_SECOND;
    return true;
}

static void add_dispatches(struct execution *execution, struct command_list *list,
                           struct slice *slice)
{
    while (execution->next_step < execution->plan->steps.count && !execution->paused) {
        const struct plan_step *step = &execution->plan->steps.items[execution->next_step];
        const struct prepacked *prepacked = kept_prepacked(execution, step->prepacked);
        if (prepacked && prepacked->made) {
            finish_step(execution, step);
            continue;
        }
        if (add_warm_up(execution, list, slice))
            return;
        uint64_t cost_ns = slice->work.cost_ns + step->dispatch_ns + DISPATCH_OVERHEAD_NS;
        if (slice->dispatches > 0 && cost_ns > PLAN_STEP_NS)
            return;
        slice->work.cost_ns = cost_ns;
        slice->dispatches++;
        execution->steps_reached = max_u64(execution->steps_reached, execution->next_step + 1);

        struct command part = execution->dispatches[execution->next_step];
        uint32_t groups =
            (uint32_t)min_u64(step->groups_per_dispatch, step->groups - execution->next_group);
        if (part.kind == COMMAND_DISPATCH) {
            part.dispatch.first_group = execution->next_group;
            part.dispatch.groups = groups;
        } else {
            slice->work.kernel_owner = execution->namespace;
        }
        add(list, part);
        execution->next_group += groups;
        if (execution->next_group == step->groups)
            finish_step(execution, step);
    }
}

static void add_closing(struct execution *execution, struct command_list *list)
{
    uint64_t offset = execution->host_offsets.returns;
    for (size_t i = 0; i < execution->plan->returns.count; i++) {
        struct extent value = locate(execution, &execution->plan->returns.items[i].region);
        add(list, command_copy(extent_part(execution->host.extent, offset, value.size), value));
        offset += value.size;
    }
    for (size_t i = 0; execution->engine->guard_memory && i < execution_memory_count(execution);
         i++) {
        struct command reads[GUARD_READ_COMMANDS];
        guard_read(*execution_memory(execution, i).contents, guards_on_host(execution, i), reads);
        for (size_t r = 0; r < COUNT_OF(reads); r++)
            add(list, reads[r]);
    }
}

struct slice *execution_cut_slice(struct execution *execution)
{
    struct slice *slice = NEW(struct slice);
    struct command_list list = {.arena = &slice->arena};
    slice->work.cost_ns = DISPATCH_OVERHEAD_NS;
    if (!execution->opened)
        add_opening(execution, &list);
    execution->opened = true;
    add_dispatches(execution, &list, slice);
    execution->dispatches_cut += slice->dispatches;
    slice->progress = (double)execution->dispatches_cut / (execution->dispatch_count + 1);
    slice->last = execution->next_step == execution->plan->steps.count;
    slice->pauses = execution->paused != NULL;
    if (slice->last || slice->pauses)
        add_status_read(execution, &list);
    if (slice->last)
        add_closing(execution, &list);
    slice->work.commands = list.commands.items;
    slice->work.command_count = list.commands.count;
    return slice;
}

void slice_free(struct slice *slice)
{
    arena_free(&slice->arena);
    free(slice);
}

static bool slice_runs(const struct slice *slice, const struct pipeline *pipeline)
{
    for (size_t i = 0; i < slice->work.command_count; i++) {
        const struct command *command = &slice->work.commands[i];
        if (command->kind == COMMAND_DISPATCH && command->dispatch.pipeline == pipeline)
            return true;
        if (command->kind == COMMAND_USER_DISPATCH && command->user_dispatch->pipeline == pipeline)
            return true;
    }
    return false;
}

void slice_blame(const struct slice *slice, const struct execution *execution)
{
    const struct job *job = slice->job;
    char token[48] = "no token";
    if (job->principal.token_line)
        text_print_into(token, sizeof token, "the token on line %u", job->principal.token_line);

    for (size_t i = 0; i < execution->plan->kernels.count; i++) {
        const struct plan_kernel *planned = &execution->plan->kernels.items[i];
        if (!slice_runs(slice, kernel_pipeline(execution->kernels[i])))
            continue;
        if (planned->built)
            kernel_blame(execution->kernels[i]);
        log_write(LOG_WARNING,
                  "the device was running the %s kernel \"%s\" of job %s, in namespace \"%s\", "
                  "with %s",
                  planned->built ? "user's" : "built-in", planned->name, job->status.id,
                  execution->namespace, token);
    }
}

static enum status read_statuses(const struct execution *execution, struct job_status *out,
                                 struct error *err)
{
    const struct plan *plan = execution->plan;
    const struct plan_check *check = failed_check(execution);
    if (check && check->kind == CHECK_LOOP_LIMIT) {
        err->status = error_set(err, STATUS_UNSUPPORTED,
                                "the kernel's loops ran into this driver's limit of 65,535 "
                                "iterations in one thread, and were cut short; spread the work "
                                "over more threads or runs, or use a newer Mesa");
        return error_within(err, "/ops/%zu", check->op);
    }
    if (check) {
        int64_t value = status_on_host(execution, check->status).value;
        bool negative = check->is_signed && value < 0;
        err->status = error_set(err, STATUS_INDEX_OUT_OF_RANGE,
                                "index %s%" PRIu64 " is out of range for an axis of %" PRIu64
                                " elements; indices count from 0, or back from -1",
                                negative ? "-" : "", negative ? -(uint64_t)value : (uint64_t)value,
                                check->extent);
        return error_within(err, "/ops/%zu", check->op);
    }
    out->repeats = plan->loops.count > 0;
    for (size_t i = 0; i < plan->loops.count; i++)
        if (!plan->loops.items[i]->nested)
            out->iterations += status_on_host(execution, plan->loops.items[i]->status).count;
    return STATUS_OK;
}

enum status execution_collect(struct execution *execution, struct arena *arena,
                              struct job_status *status, struct error *err)
{
    for (size_t i = 0; execution->engine->guard_memory && i < execution_memory_count(execution);
         i++)
        TRY(guard_check(guards_on_host(execution, i), execution_memory(execution, i).name, err));
    TRY(read_statuses(execution, status, err));

    const struct plan *plan = execution->plan;
    struct job_output *outputs = ARENA_NEW(arena, struct job_output, plan->returns.count);
    const char *bytes = extent_mapped(execution->host.extent) + execution->host_offsets.returns;
    for (size_t i = 0; i < plan->returns.count; i++) {
        const struct plan_return *value = &plan->returns.items[i];
        outputs[i] = (struct job_output){
            .name = arena_string(arena, value->name),
            .tensor = {value->type, arena_copy(arena, bytes, value->region.size)},
        };
        bytes += value->region.size;
    }
    status->outputs = outputs;
    status->output_count = plan->returns.count;
    return STATUS_OK;
}
