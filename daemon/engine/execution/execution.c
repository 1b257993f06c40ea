/* What a run holds: takes it, and gives it back. */
#include "engine/execution/execution.h"

#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/numeric.h"
#include "engine/internal.h"
#include "engine/memory/guard.h"

size_t execution_memory_count(const struct execution *execution)
{
    return execution->plan->outputs.count + 1;
}

static uint64_t scratch_bytes(const struct execution *execution)
{
    return execution->plan->scratch_bytes +
           (execution->host_offsets.statuses - execution->host_offsets.params);
}

struct execution_memory execution_memory(struct execution *execution, size_t index)
{
    if (index == execution->plan->outputs.count)
        return (struct execution_memory){"its temporaries", &execution->scratch_block,
                                         &execution->scratch, scratch_bytes(execution)};
    struct version *version = execution->outputs[index];
    return (struct execution_memory){execution->plan->outputs.items[index].name, &version->block,
                                     &version->contents, array_bytes(&version->type)};
}

struct version *execution_memory_base(const struct execution *execution, size_t index)
{
    const struct plan *plan = execution->plan;
    bool has_base = index < plan->outputs.count && plan->outputs.items[index].has_base;
    return has_base ? execution->inputs[plan->outputs.items[index].base].version : NULL;
}

static void measure(struct execution *execution)
{
    const struct plan *plan = execution->plan;
    uint64_t offset = plan->constant_bytes;
    execution->host_offsets.params = offset;
    offset += plan->spilled_param_bytes;
    execution->host_offsets.statuses = offset;
    offset += plan->status_count * sizeof(struct plan_status);
    execution->host_offsets.returns = offset;
    for (size_t i = 0; i < plan->returns.count; i++)
        offset += plan->returns.items[i].region.size;
    execution->host_offsets.guards = offset;
    if (execution->engine->guard_memory)
        offset += execution_memory_count(execution) * 2 * GUARD_BYTES;
    execution->host_offsets.end = offset;
}

uint64_t execution_least_bytes(const struct execution *execution)
{
    return scratch_bytes(execution) + plan_output_bytes(execution->plan);
}

/* Whether its new memory fits beside what is in use as this is called. */
static bool fits_now(const struct execution *execution)
{
    struct pool_usage usage = pool_usage(execution->engine->memory);
    uint64_t bytes = execution_least_bytes(execution);
    return scratch_bytes(execution) <= engine_caps(execution->engine)->max_buffer_bytes &&
           usage.used + bytes <= usage.limit && bytes <= account_memory_left(execution->account);
}

static enum status check_fits(const struct execution *execution, struct error *err)
{
    const struct plan *plan = execution->plan;
    uint64_t total = execution_least_bytes(execution);
    for (size_t i = 0; i < plan->inputs.count; i++)
        total += array_bytes(&plan->inputs.items[i].type);
    TRY(account_check_quota(execution->account, "this job", total, err));
    TRY(pool_check(execution->engine->memory, "this job", total, scratch_bytes(execution), err));
    return pool_check(execution->engine->host_memory, "this job's inline data",
                      execution->host_offsets.end, execution->host_offsets.end, err);
}

static enum status take_plan(struct execution *execution, const struct plan_request *order,
                             struct error *err)
{
    struct shared_plan *shared = NULL;
    TRY(plan_cache_obtain(execution->engine->plans, order, &shared, err));
    if (execution->shared)
        cached_release(&execution->shared->cached);
    execution->shared = shared;
    execution->plan = &shared->plan;
    measure(execution);
    return STATUS_OK;
}

/* A slower job is better than one that fails for want of memory. */
static enum status choose_plan(struct execution *execution, const struct plan_request *order,
                               struct error *err)
{
    TRY(take_plan(execution, order, err));
    if (execution->plan->spends_memory &&
        (!fits_now(execution) || check_fits(execution, err) != STATUS_OK)) {
        struct plan_request low_memory = *order;
        low_memory.params.low_memory = true;
        TRY(take_plan(execution, &low_memory, err));
    }
    return order->params.explain ? STATUS_OK : check_fits(execution, err);
}

enum status execution_create(struct engine *engine, struct account *account,
                             const struct job_params *job, const struct plan_request *order,
                             struct execution **out, struct error *err)
{
    struct execution *execution = NEW(struct execution);
    execution->engine = engine;
    execution->account = account;
    execution->ttl_ns = job->ttl_ns;
    execution->durability = job->durability;
    enum status status = choose_plan(execution, order, err);
    if (status == STATUS_OK)
        *out = execution;
    else
        execution_discard(execution);
    return status;
}

void execution_discard(struct execution *execution)
{
    if (!execution)
        return;
    if (execution->shared)
        cached_release(&execution->shared->cached);
    arena_free(&execution->arena);
    free(execution);
}

uint64_t execution_host_bytes(const struct execution *execution)
{
    return sizeof *execution + cached_bytes(&execution->shared->cached);
}

static void input_changed(struct waiter *waiter)
{
    struct waiter *owner = CONTAINER_OF(waiter, struct execution_input, waiter)->execution->owner;
    owner->wake(owner);
}

static void begin_change(struct execution *execution)
{
    const struct plan *plan = execution->plan;
    execution->change = commit_begin(execution->engine->commit_queue, execution->namespace);
    for (size_t i = 0; i < plan->outputs.count; i++)
        commit_add(execution->change, plan->outputs.items[i].name, execution->outputs[i]);
    for (size_t i = 0; i < plan->frees.count; i++)
        commit_add(execution->change, plan->frees.items[i], execution->frees[i]);
}

void execution_bind(struct execution *execution, const struct job *job, struct waiter *owner)
{
    struct engine *engine = execution->engine;
    const struct plan *plan = execution->plan;
    const char *namespace = job->tenant->name;
    execution->namespace = namespace;
    execution->owner = owner;

    execution->inputs = ARENA_NEW(&execution->arena, struct execution_input, plan->inputs.count);
    for (size_t i = 0; i < plan->inputs.count; i++) {
        struct version *version = store_find(&engine->store, namespace, plan->inputs.items[i].name);
        execution->inputs[i] = (struct execution_input){
            .version = version_ref(version), .waiter.wake = input_changed, .execution = execution};
    }
    bool needs_commit = false;
    execution->outputs = ARENA_NEW(&execution->arena, struct version *, plan->outputs.count);
    for (size_t i = 0; i < plan->outputs.count; i++) {
        execution->outputs[i] = version_create(&plan->outputs.items[i].type);
        memcpy(execution->outputs[i]->writer, job->status.id, JOB_ID_SIZE);
        execution->outputs[i]->durability = execution->durability;
        const char *name = plan->outputs.items[i].name;
        if (!store_put(&engine->store, namespace, name, execution->outputs[i]) && execution->ttl_ns)
            store_set_ttl(&engine->store, namespace, name, execution->ttl_ns);
        needs_commit |= execution->outputs[i]->durability != DURABILITY_NONE;
    }
    execution->takes_over = ARENA_NEW(&execution->arena, bool, execution_memory_count(execution));
    execution->frees = ARENA_NEW(&execution->arena, struct version *, plan->frees.count);
    for (size_t i = 0; i < plan->frees.count; i++) {
        execution->frees[i] = version_create(&(struct array_type){0});
        execution->frees[i]->absent = true;
        store_put(&engine->store, namespace, plan->frees.items[i], execution->frees[i]);
        needs_commit |= execution->frees[i]->durability != DURABILITY_NONE;
    }
    if (needs_commit)
        begin_change(execution);
    execution->prepacked_list =
        ARENA_NEW(&execution->arena, struct prepacked *, plan->prepacked_list.count);
    execution->kernels = ARENA_NEW(&execution->arena, struct kernel *, plan->kernels.count);
    const struct kernel_user user = {&job->principal, execution->account};
    for (size_t i = 0; i < plan->kernels.count; i++)
        execution->kernels[i] = kernel_ref(engine->kernels, &plan->kernels.items[i],
                                           execution->shared->kernel_keys[i], &user, i);
}

static uint64_t replaced_bytes(const struct version *version)
{
    const struct version *previous = version->previous;
    return previous && !previous->absent ? array_bytes(&previous->type) : 0;
}

void execution_describe_needs(const struct execution *execution,
                              struct memory_request *memory_request)
{
    const struct plan *plan = execution->plan;
    for (size_t i = 0; i < plan->outputs.count; i++) {
        uint64_t bytes = array_bytes(&execution->outputs[i]->type);
        memory_request->kept += bytes;
        memory_request->growth += bytes - min_u64(bytes, replaced_bytes(execution->outputs[i]));
        memory_request->releasable += replaced_bytes(execution->outputs[i]);
    }
    memory_request->bytes = memory_request->kept + scratch_bytes(execution);
    memory_request->kernels = plan->kernels.count;

    /* It may be the last holder of what it reads and writes, if those names change meanwhile. */
    memory_request->releasable += memory_request->bytes;
    for (size_t i = 0; i < plan->inputs.count; i++)
        memory_request->releasable += array_bytes(&plan->inputs.items[i].type);
    for (size_t i = 0; i < plan->frees.count; i++)
        memory_request->releasable += replaced_bytes(execution->frees[i]);
}

enum status execution_await_kernels(struct execution *execution, struct error *err)
{
    for (size_t i = 0; i < execution->plan->kernels.count; i++)
        TRY(kernel_await(execution->kernels[i], execution->owner, err));
    return STATUS_OK;
}

/* Waits on every input at once, so that the failure of any one is seen without delay. */
enum status execution_await_inputs(struct execution *execution, struct error *err)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < execution->plan->inputs.count; i++) {
        struct version *version = execution->inputs[i].version;
        if (version->state == VERSION_ABANDONED || version->state == VERSION_INVALID)
            return error_set(
                err, STATUS_DEPENDENCY_FAILED,
                "%s%s was to write \"%s\", which this job reads, and did not finish; see its error",
                version->writer[0] ? "job " : "a PUT", version->writer,
                execution->plan->inputs.items[i].name);
        if (version->state == VERSION_PLANNED || version->state == VERSION_WRITING) {
            waiter_join(&execution->inputs[i].waiter, &version->waiters);
            status = STATUS_PENDING;
        }
    }
    return status;
}

/* Whether nothing will read a memory's base after the work that has been sent so far. */
static bool can_take_over(const struct execution *execution, size_t index, uint64_t guard)
{
    const struct version *base = execution_memory_base(execution, index);
    if (!base || execution->change || base->contents.offset != base->block.extent.offset + guard)
        return false;
    size_t own_holds = 1 + (execution->outputs[index]->previous == base);
    return base->refcount == own_holds + base->sent_holders;
}

/* Does without those that there is no room for. */
static enum status take_prepacked(struct execution *execution)
{
    for (; execution->prepacked_tried < execution->plan->prepacked_list.count;
         execution->prepacked_tried++) {
        const struct plan_prepacked *planned =
            &execution->plan->prepacked_list.items[execution->prepacked_tried];
        TRY(prepacked_take(&execution->inputs[planned->input].version->prepacked_list, planned,
                           execution->engine->memory, execution->owner,
                           &execution->prepacked_list[execution->prepacked_tried]));
    }
    return STATUS_OK;
}

static void release_prepacked(struct execution *execution)
{
    while (execution->prepacked_tried > 0)
        prepacked_release(execution->prepacked_list[--execution->prepacked_tried]);
}

/* A job with no temporaries pays nothing for them. */
static uint64_t cost_of(struct execution *execution, size_t index)
{
    uint64_t size = execution_memory(execution, index).size;
    return index < execution->plan->outputs.count ? block_cost(size) : size;
}

static enum status check_quota(struct execution *execution, uint64_t guard, struct error *err)
{
    uint64_t bytes = 0, buffers = 0;
    for (size_t i = 0; i < execution_memory_count(execution); i++) {
        if (execution_memory(execution, i).block->home || can_take_over(execution, i, guard))
            continue;
        bytes += cost_of(execution, i);
        buffers += i < execution->plan->outputs.count;
    }
    TRY(account_check_memory(execution->account, "this job", bytes, err));
    return account_check_buffers(execution->account, "this job", buffers,
                                 execution->engine->limits.buffers, err);
}

static enum status take_memory(struct execution *execution, struct error *err)
{
    struct engine *engine = execution->engine;
    uint64_t guard = engine->guard_memory ? GUARD_BYTES : 0;
    TRY(check_quota(execution, guard, err));
    for (size_t i = 0; i < execution_memory_count(execution); i++) {
        struct execution_memory memory = execution_memory(execution, i);
        execution->takes_over[i] = !memory.block->home && can_take_over(execution, i, guard);
        if (execution->takes_over[i])
            continue;
        TRY(pool_take(engine->memory, memory.size + 2 * guard, execution->owner, memory.block,
                      err));
        block_charge(memory.block, execution->account, cost_of(execution, i));
        *memory.contents = extent_part(memory.block->extent, guard, memory.size);
    }
    TRY(pool_take(engine->host_memory, execution->host_offsets.end, execution->owner,
                  &execution->host, err));
    return take_prepacked(execution);
}

enum status execution_claim(struct execution *execution, struct error *err)
{
    enum status status = take_memory(execution, err);
    if (status == STATUS_OK || status == STATUS_PENDING)
        return status;
    release_prepacked(execution);
    for (size_t i = 0; i < execution_memory_count(execution); i++)
        block_release(execution_memory(execution, i).block);
    return status;
}

void execution_take_over_bases(struct execution *execution)
{
    execution->started = true;
    for (size_t i = 0; i < execution->plan->outputs.count; i++) {
        struct version *output = execution->outputs[i];
        if (execution->takes_over[i]) {
            struct version *base = execution_memory_base(execution, i);
            output->block = base->block;
            output->contents = base->contents;
            base->block = (struct block){0};
        }
        if (!execution->change)
            version_enter(output, VERSION_WRITING);
    }
}

static void settle_frees(struct execution *execution, enum version_state state)
{
    for (size_t i = 0; i < execution->plan->frees.count; i++) {
        if (execution->frees[i]->state != VERSION_PLANNED)
            continue;
        version_enter(execution->frees[i], state);
        store_fall_back(&execution->engine->store, execution->namespace,
                        execution->plan->frees.items[i]);
    }
}

/* Where there is a change, the journal does this once the disk agrees. */
static void publish(struct execution *execution, enum version_state state)
{
    if (execution->change)
        return;
    settle_frees(execution, VERSION_READY);
    for (size_t i = 0; i < execution->plan->outputs.count; i++)
        version_enter(execution->outputs[i], state);
}

void execution_commit(struct execution *execution)
{
    publish(execution, VERSION_READY);
}

/* For each output, whether a step that writes it has gone to the device. The caller frees it. */
static bool *find_written(const struct execution *execution)
{
    bool *written = alloc_zeroed(execution->plan->outputs.count, sizeof *written);
    for (size_t s = 0; s < execution->steps_reached; s++) {
        const struct plan_step *step = &execution->plan->steps.items[s];
        for (uint32_t a = 0; a < step->access_count; a++)
            if (step->accesses[a].writes && step->accesses[a].region.space == SPACE_OUTPUT)
                written[step->accesses[a].region.index] = true;
    }
    return written;
}

static void roll_back_output(struct execution *execution, size_t index, bool written)
{
    struct version *output = execution->outputs[index];
    struct version *base = execution->started && execution->takes_over[index]
                               ? execution_memory_base(execution, index)
                               : NULL;
    if (output->state == VERSION_SENT || (base && written && base == output->previous)) {
        version_enter(output, VERSION_INVALID);
        return;
    }
    if (base) {
        base->block = output->block;
        output->block = (struct block){0};
    }
    block_release(&output->block);
    version_enter(output, VERSION_ABANDONED);
    store_fall_back(&execution->engine->store, execution->namespace,
                    execution->plan->outputs.items[index].name);
}

void execution_roll_back(struct execution *execution)
{
    if (execution->change && commit_is_settled(execution->change))
        return;
    settle_frees(execution, VERSION_ABANDONED);
    bool *written = find_written(execution);
    for (size_t i = 0; i < execution->plan->outputs.count; i++)
        roll_back_output(execution, i, written[i]);
    free(written);
}

static void count_sent_holders(struct execution *execution, bool sent)
{
    if (execution->sent == sent)
        return;
    execution->sent = sent;
    size_t inputs = execution->plan->inputs.count;
    for (size_t i = 0; i < inputs + execution->plan->outputs.count; i++) {
        struct version *version =
            i < inputs ? execution->inputs[i].version : execution->outputs[i - inputs];
        version->sent_holders = sent ? version->sent_holders + 1 : version->sent_holders - 1;
    }
}

void execution_mark_sent(struct execution *execution)
{
    count_sent_holders(execution, true);
    if (execution->plan->checks.count == 0)
        publish(execution, VERSION_SENT);
}

void execution_destroy(struct execution *execution)
{
    count_sent_holders(execution, false);
    commit_release(execution->change);
    release_prepacked(execution);
    for (size_t i = 0; i < execution->plan->frees.count; i++)
        version_release(execution->frees[i]);
    for (size_t i = 0; i < execution->plan->inputs.count; i++) {
        waiter_leave(&execution->inputs[i].waiter);
        version_release(execution->inputs[i].version);
    }
    for (size_t i = 0; i < execution->plan->outputs.count; i++)
        version_release(execution->outputs[i]);
    for (size_t i = 0; i < execution->plan->kernels.count; i++)
        kernel_release(execution->kernels[i]);
    block_release(&execution->scratch_block);
    block_release(&execution->host);
    execution_discard(execution);
}
