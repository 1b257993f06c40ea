/* What a run holds: takes it, and gives it back. */
#include "engine/jobs/execution.h"

#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/numeric.h"
#include "engine/internal.h"
#include "engine/memory/guard.h"

size_t run_memory_count(const struct run *run)
{
    return run->plan->outputs.count + 1;
}

static uint64_t scratch_bytes(const struct run *run)
{
    return run->plan->scratch_bytes + (run->host_offsets.statuses - run->host_offsets.params);
}

struct run_memory run_memory(struct run *run, size_t index)
{
    if (index == run->plan->outputs.count)
        return (struct run_memory){"its temporaries", &run->scratch_block, &run->scratch,
                                   scratch_bytes(run)};
    struct version *version = run->outputs[index];
    return (struct run_memory){run->plan->outputs.items[index].name, &version->block,
                               &version->contents, array_bytes(&version->type)};
}

struct version *run_memory_base(const struct run *run, size_t index)
{
    const struct plan *plan = run->plan;
    bool has_base = index < plan->outputs.count && plan->outputs.items[index].has_base;
    return has_base ? run->inputs[plan->outputs.items[index].base].version : NULL;
}

static double count_dispatches(const struct plan *plan)
{
    double *before = alloc_zeroed(plan->steps.count, sizeof *before);
    double count = 0;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct plan_step *step = &plan->steps.items[i];
        before[i] = count;
        count += (double)plan_step_dispatches(step);
        if (step->loop)
            count += (count - before[step->loop->first_step]) * (step->loop->max_turns - 1);
    }
    free(before);
    return count;
}

static void measure(struct run *run)
{
    const struct plan *plan = run->plan;
    uint64_t offset = plan->constant_bytes;
    run->host_offsets.params = offset;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct plan_step *step = &plan->steps.items[i];
        if (!plan_params_fit_push(engine_caps(run->engine), step->param_bytes))
            offset += step->param_bytes;
    }
    run->host_offsets.statuses = offset;
    offset += plan->status_count * sizeof(struct plan_status);
    run->host_offsets.returns = offset;
    for (size_t i = 0; i < plan->returns.count; i++)
        offset += plan->returns.items[i].region.size;
    run->host_offsets.guards = offset;
    if (run->engine->guard_memory)
        offset += run_memory_count(run) * 2 * GUARD_BYTES;
    run->host_offsets.end = offset;
    run->dispatch_count = count_dispatches(plan);
}

uint64_t run_least_bytes(const struct run *run)
{
    return scratch_bytes(run) + plan_output_bytes(run->plan);
}

/* Whether its new memory fits beside what is in use as this is called. */
static bool fits_now(const struct run *run)
{
    struct pool_usage usage = pool_usage(run->engine->memory);
    uint64_t bytes = run_least_bytes(run);
    return scratch_bytes(run) <= engine_caps(run->engine)->max_buffer_bytes &&
           usage.used + bytes <= usage.limit && bytes <= account_memory_left(run->account);
}

static enum status check_fits(const struct run *run, struct error *err)
{
    const struct plan *plan = run->plan;
    uint64_t total = run_least_bytes(run);
    for (size_t i = 0; i < plan->inputs.count; i++)
        total += array_bytes(&plan->inputs.items[i].type);
    TRY(account_check_quota(run->account, "this job", total, err));
    TRY(pool_check(run->engine->memory, "this job", total, scratch_bytes(run), err));
    return pool_check(run->engine->host_memory, "this job's inline data", run->host_offsets.end,
                      run->host_offsets.end, err);
}

static enum status take_plan(struct run *run, const struct plan_order *order, struct error *err)
{
    struct shared_plan *shared = NULL;
    TRY(plans_obtain(run->engine->plans, order, &shared, err));
    if (run->shared)
        cached_release(&run->shared->cached);
    run->shared = shared;
    run->plan = &shared->plan;
    measure(run);
    return STATUS_OK;
}

/* A slower job is better than one that fails for want of memory. */
static enum status choose_plan(struct run *run, const struct plan_order *order, struct error *err)
{
    TRY(take_plan(run, order, err));
    if (run->plan->spends_memory && (!fits_now(run) || check_fits(run, err) != STATUS_OK)) {
        struct plan_order frugal = *order;
        frugal.params.frugal = true;
        TRY(take_plan(run, &frugal, err));
    }
    return order->params.explain ? STATUS_OK : check_fits(run, err);
}

enum status run_create(struct engine *engine, struct account *account, const struct job_params *job,
                       const struct plan_order *order, struct run **out, struct error *err)
{
    struct run *run = NEW(struct run);
    run->engine = engine;
    run->account = account;
    run->ttl_ns = job->ttl_ns;
    run->keeping = job->keeping;
    enum status status = choose_plan(run, order, err);
    if (status == STATUS_OK)
        *out = run;
    else
        run_discard(run);
    return status;
}

void run_discard(struct run *run)
{
    if (!run)
        return;
    if (run->shared)
        cached_release(&run->shared->cached);
    arena_free(&run->arena);
    free(run);
}

uint64_t run_host_bytes(const struct run *run)
{
    return sizeof *run + cached_bytes(&run->shared->cached);
}

static void input_changed(struct waiter *waiter)
{
    struct waiter *owner = CONTAINER_OF(waiter, struct run_input, waiter)->run->owner;
    owner->wake(owner);
}

static void begin_change(struct run *run)
{
    const struct plan *plan = run->plan;
    run->change = change_begin(run->engine->journal, run->namespace);
    for (size_t i = 0; i < plan->outputs.count; i++)
        change_add(run->change, plan->outputs.items[i].name, run->outputs[i]);
    for (size_t i = 0; i < plan->frees.count; i++)
        change_add(run->change, plan->frees.items[i], run->frees[i]);
}

void run_bind(struct run *run, const struct job *job, struct waiter *owner)
{
    struct engine *engine = run->engine;
    const struct plan *plan = run->plan;
    const char *namespace = job->tenant->name;
    run->namespace = namespace;
    run->owner = owner;

    run->inputs = ARENA_NEW(&run->arena, struct run_input, plan->inputs.count);
    for (size_t i = 0; i < plan->inputs.count; i++) {
        struct version *version = store_find(&engine->store, namespace, plan->inputs.items[i].name);
        run->inputs[i] = (struct run_input){
            .version = version_hold(version), .waiter.wake = input_changed, .run = run};
    }
    bool journaled = false;
    run->outputs = ARENA_NEW(&run->arena, struct version *, plan->outputs.count);
    for (size_t i = 0; i < plan->outputs.count; i++) {
        run->outputs[i] = version_create(&plan->outputs.items[i].type);
        memcpy(run->outputs[i]->writer, job->status.id, JOB_ID_SIZE);
        run->outputs[i]->keeping = run->keeping;
        const char *name = plan->outputs.items[i].name;
        if (!store_put(&engine->store, namespace, name, run->outputs[i]) && run->ttl_ns)
            store_set_ttl(&engine->store, namespace, name, run->ttl_ns);
        journaled |= run->outputs[i]->keeping != KEEP_NOTHING;
    }
    run->takes_over = ARENA_NEW(&run->arena, bool, run_memory_count(run));
    run->frees = ARENA_NEW(&run->arena, struct version *, plan->frees.count);
    for (size_t i = 0; i < plan->frees.count; i++) {
        run->frees[i] = version_create(&(struct array_type){0});
        run->frees[i]->absent = true;
        store_put(&engine->store, namespace, plan->frees.items[i], run->frees[i]);
        journaled |= run->frees[i]->keeping != KEEP_NOTHING;
    }
    if (journaled)
        begin_change(run);
    run->forms = ARENA_NEW(&run->arena, struct form *, plan->forms.count);
    run->kernels = ARENA_NEW(&run->arena, struct kernel *, plan->kernels.count);
    const struct kernel_user user = {&job->principal, run->account};
    for (size_t i = 0; i < plan->kernels.count; i++)
        run->kernels[i] = kernel_hold(engine->kernels, &plan->kernels.items[i],
                                      run->shared->kernel_keys[i], &user, i);
}

static uint64_t replaced_bytes(const struct version *version)
{
    const struct version *previous = version->previous;
    return previous && !previous->absent ? array_bytes(&previous->type) : 0;
}

void run_describe_needs(const struct run *run, struct ration *ration)
{
    const struct plan *plan = run->plan;
    for (size_t i = 0; i < plan->outputs.count; i++) {
        uint64_t bytes = array_bytes(&run->outputs[i]->type);
        ration->kept += bytes;
        ration->growth += bytes - min_u64(bytes, replaced_bytes(run->outputs[i]));
        ration->releasable += replaced_bytes(run->outputs[i]);
    }
    ration->bytes = ration->kept + scratch_bytes(run);
    ration->kernels = plan->kernels.count;

    /* It may be the last holder of what it reads and writes, if those names change meanwhile. */
    ration->releasable += ration->bytes;
    for (size_t i = 0; i < plan->inputs.count; i++)
        ration->releasable += array_bytes(&plan->inputs.items[i].type);
    for (size_t i = 0; i < plan->frees.count; i++)
        ration->releasable += replaced_bytes(run->frees[i]);
}

enum status run_await_kernels(struct run *run, struct error *err)
{
    for (size_t i = 0; i < run->plan->kernels.count; i++)
        TRY(kernel_await(run->kernels[i], run->owner, err));
    return STATUS_OK;
}

/* Waits on every input at once, so that the failure of any one is seen without delay. */
enum status run_await_inputs(struct run *run, struct error *err)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < run->plan->inputs.count; i++) {
        struct version *version = run->inputs[i].version;
        if (version->state == VERSION_ABANDONED || version->state == VERSION_INVALID)
            return error_set(
                err, STATUS_DEPENDENCY_FAILED,
                "%s%s was to write \"%s\", which this job reads, and did not finish; see its error",
                version->writer[0] ? "job " : "a PUT", version->writer,
                run->plan->inputs.items[i].name);
        if (version->state == VERSION_PLANNED || version->state == VERSION_WRITING) {
            waiter_join(&run->inputs[i].waiter, &version->waiters);
            status = STATUS_PENDING;
        }
    }
    return status;
}

/* Whether nothing will read a memory's base after the work that has been sent so far. */
static bool can_take_over(const struct run *run, size_t index, uint64_t guard)
{
    const struct version *base = run_memory_base(run, index);
    if (!base || run->change || base->contents.offset != base->block.extent.offset + guard)
        return false;
    size_t own_holds = 1 + (run->outputs[index]->previous == base);
    return base->holders == own_holds + base->sent_holders;
}

/* Does without those that there is no room for. */
static enum status take_forms(struct run *run)
{
    for (; run->forms_tried < run->plan->forms.count; run->forms_tried++) {
        const struct plan_form *planned = &run->plan->forms.items[run->forms_tried];
        TRY(form_take(&run->inputs[planned->input].version->forms, planned, run->engine->memory,
                      run->owner, &run->forms[run->forms_tried]));
    }
    return STATUS_OK;
}

static void release_forms(struct run *run)
{
    while (run->forms_tried > 0)
        form_release(run->forms[--run->forms_tried]);
}

/* A job with no temporaries pays nothing for them. */
static uint64_t cost_of(struct run *run, size_t index)
{
    uint64_t size = run_memory(run, index).size;
    return index < run->plan->outputs.count ? block_cost(size) : size;
}

static enum status check_quota(struct run *run, uint64_t guard, struct error *err)
{
    uint64_t bytes = 0, buffers = 0;
    for (size_t i = 0; i < run_memory_count(run); i++) {
        if (run_memory(run, i).block->home || can_take_over(run, i, guard))
            continue;
        bytes += cost_of(run, i);
        buffers += i < run->plan->outputs.count;
    }
    TRY(account_check_memory(run->account, "this job", bytes, err));
    return account_check_buffers(run->account, "this job", buffers, run->engine->limits.buffers,
                                 err);
}

static enum status take_memory(struct run *run, struct error *err)
{
    struct engine *engine = run->engine;
    uint64_t guard = engine->guard_memory ? GUARD_BYTES : 0;
    TRY(check_quota(run, guard, err));
    for (size_t i = 0; i < run_memory_count(run); i++) {
        struct run_memory memory = run_memory(run, i);
        run->takes_over[i] = !memory.block->home && can_take_over(run, i, guard);
        if (run->takes_over[i])
            continue;
        TRY(pool_take(engine->memory, memory.size + 2 * guard, run->owner, memory.block, err));
        block_charge(memory.block, run->account, cost_of(run, i));
        *memory.contents = extent_part(memory.block->extent, guard, memory.size);
    }
    TRY(pool_take(engine->host_memory, run->host_offsets.end, run->owner, &run->host, err));
    return take_forms(run);
}

enum status run_claim(struct run *run, struct error *err)
{
    enum status status = take_memory(run, err);
    if (status == STATUS_OK || status == STATUS_PENDING)
        return status;
    release_forms(run);
    for (size_t i = 0; i < run_memory_count(run); i++)
        block_release(run_memory(run, i).block);
    return status;
}

void run_take_over_bases(struct run *run)
{
    run->started = true;
    for (size_t i = 0; i < run->plan->outputs.count; i++) {
        struct version *output = run->outputs[i];
        if (run->takes_over[i]) {
            struct version *base = run_memory_base(run, i);
            output->block = base->block;
            output->contents = base->contents;
            base->block = (struct block){0};
        }
        if (!run->change)
            version_enter(output, VERSION_WRITING);
    }
}

static void settle_frees(struct run *run, enum version_state state)
{
    for (size_t i = 0; i < run->plan->frees.count; i++) {
        if (run->frees[i]->state != VERSION_PLANNED)
            continue;
        version_enter(run->frees[i], state);
        store_fall_back(&run->engine->store, run->namespace, run->plan->frees.items[i]);
    }
}

/* Where there is a change, the journal does this once the disk agrees. */
static void publish(struct run *run, enum version_state state)
{
    if (run->change)
        return;
    settle_frees(run, VERSION_READY);
    for (size_t i = 0; i < run->plan->outputs.count; i++)
        version_enter(run->outputs[i], state);
}

void run_commit(struct run *run)
{
    publish(run, VERSION_READY);
}

/* For each output, whether a step that writes it has gone to the device. The caller frees it. */
static bool *find_written(const struct run *run)
{
    bool *written = alloc_zeroed(run->plan->outputs.count, sizeof *written);
    for (size_t s = 0; s < run->steps_reached; s++) {
        const struct plan_step *step = &run->plan->steps.items[s];
        for (uint32_t a = 0; a < step->access_count; a++)
            if (step->accesses[a].writes && step->accesses[a].region.space == SPACE_OUTPUT)
                written[step->accesses[a].region.index] = true;
    }
    return written;
}

static void roll_back_output(struct run *run, size_t index, bool written)
{
    struct version *output = run->outputs[index];
    struct version *base =
        run->started && run->takes_over[index] ? run_memory_base(run, index) : NULL;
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
    store_fall_back(&run->engine->store, run->namespace, run->plan->outputs.items[index].name);
}

void run_roll_back(struct run *run)
{
    if (run->change && change_is_settled(run->change))
        return;
    settle_frees(run, VERSION_ABANDONED);
    bool *written = find_written(run);
    for (size_t i = 0; i < run->plan->outputs.count; i++)
        roll_back_output(run, i, written[i]);
    free(written);
}

static void count_sent_holders(struct run *run, bool sent)
{
    if (run->sent == sent)
        return;
    run->sent = sent;
    size_t inputs = run->plan->inputs.count;
    for (size_t i = 0; i < inputs + run->plan->outputs.count; i++) {
        struct version *version = i < inputs ? run->inputs[i].version : run->outputs[i - inputs];
        version->sent_holders = sent ? version->sent_holders + 1 : version->sent_holders - 1;
    }
}

void run_mark_sent(struct run *run)
{
    count_sent_holders(run, true);
    if (run->plan->checks.count == 0)
        publish(run, VERSION_SENT);
}

void run_destroy(struct run *run)
{
    count_sent_holders(run, false);
    change_release(run->change);
    release_forms(run);
    for (size_t i = 0; i < run->plan->frees.count; i++)
        version_release(run->frees[i]);
    for (size_t i = 0; i < run->plan->inputs.count; i++) {
        waiter_leave(&run->inputs[i].waiter);
        version_release(run->inputs[i].version);
    }
    for (size_t i = 0; i < run->plan->outputs.count; i++)
        version_release(run->outputs[i]);
    for (size_t i = 0; i < run->plan->kernels.count; i++)
        kernel_release(run->kernels[i]);
    block_release(&run->scratch_block);
    block_release(&run->host);
    run_discard(run);
}
