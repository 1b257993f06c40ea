/* Sorts the ready calls into groups that could run as one, and chooses which of a group do. */
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "engine/jobs/job_table.h"
#include "engine/merging/merged_job.h"
#include "plan/call.h"

enum {
    MAX_ROWS = 256,
    MAX_BYTES = 16 * MIB, /* Of the arguments and the results, which the loop thread copies. */
    /* A group's key holds the arguments that have no rows. A call whose key is longer runs alone.
     */
    MAX_KEY_BYTES = 64 * KIB,
    MAX_COMPARED_DEFAULT_BYTES = 256, /* The key only notes that a longer default is used. */
    MAX_SEARCHED = 4 * MAX_ROWS,
};

/* About the least that compiling takes, and more than one kernel is expected to take. */
#define QUICK_COMPILE_NS (UINT64_C(100) * NS_PER_MS)
#define SLOW_COMPILE_NS (5 * NS_PER_SECOND)

/* Most groups have run before this is over, and need no preparing. */
#define PREPARATION_DELAY_NS NS_PER_MS

struct merge_group {
    struct text key;
    TAILQ_HEAD(, merge_entry) entries; /* Oldest first. */
    bool has_grown;                    /* It is in the merger's list of those. */
    TAILQ_ENTRY(merge_group) grown_link;
};

static struct merger *merger_of(struct merge_hooks *hooks)
{
    return CONTAINER_OF(hooks, struct merger, hooks);
}

static const struct plan *plan_of(const struct job *job)
{
    return &execution_plan(scheduler_execution(job))->plan;
}

/* Returns false if the argument cannot be merged: its rows are in a buffer, or it is too long. */
static bool describe_arg(const struct call_arg *arg, int batch_axis, struct text *key)
{
    const char *name = arg->buffer ? arg->buffer : "";
    text_append_bytes(key, name, strlen(name) + 1);
    if (arg->buffer)
        return batch_axis < 0;
    struct shape shape = arg->tensor.type.shape;
    uint64_t bytes = batch_axis < 0 ? array_bytes(&arg->tensor.type) : 0;
    bool is_long_default = arg->borrowed && bytes > MAX_COMPARED_DEFAULT_BYTES;
    text_append_bytes(key, &is_long_default, sizeof is_long_default);
    if (is_long_default)
        return true;
    if (batch_axis >= 0)
        shape.dims[batch_axis] = 0;
    text_append_bytes(key, shape.dims, shape.rank * sizeof *shape.dims);
    if (key->length + bytes > MAX_KEY_BYTES)
        return false;
    text_append_bytes(key, arg->tensor.data, bytes);
    return true;
}

/* Calls can run as one if they have the same program, the same arguments but for their rows, and
 * the same versions of their buffers. */
static bool describe_call(const struct job *job, struct text *key)
{
    const struct execution *execution = scheduler_execution(job);
    const struct job_params *call = execution_call(execution);
    text_append_bytes(key, &call->program_id, sizeof call->program_id);
    for (size_t i = 0; i < call->program->parameter_count; i++)
        if (!describe_arg(&call->args[i],
                          call_batch_axis(call->program, &call->program->parameters[i]), key))
            return false;
    for (size_t i = 0; i < plan_of(job)->inputs.count; i++)
        text_append_bytes(key, &(uintptr_t){(uintptr_t)execution_input(execution, i)},
                          sizeof(uintptr_t));
    return true;
}

static void set_grown(struct merger *merger, struct merge_group *group, bool has_grown)
{
    if (has_grown && !group->has_grown)
        TAILQ_INSERT_TAIL(&merger->grown, group, grown_link);
    else if (!has_grown && group->has_grown)
        TAILQ_REMOVE(&merger->grown, group, grown_link);
    group->has_grown = has_grown;
}

static void offer(struct merge_hooks *hooks, struct job *job)
{
    struct merger *merger = merger_of(hooks);
    uint64_t rows = plan_of(job)->rows;
    struct text key = {0};
    if (rows == 0 || rows >= MAX_ROWS || !describe_call(job, &key)) {
        text_free(&key);
        return;
    }
    struct merge_group *group = table_find(&merger->groups, alloc_checked_text(&key), key.length);
    if (group) {
        text_free(&key);
        set_grown(merger, group, true);
        timer_set(&merger->preparation, PREPARATION_DELAY_NS);
    } else {
        group = NEW(struct merge_group);
        group->key = key;
        TAILQ_INIT(&group->entries);
        table_insert(&merger->groups, key.chars, key.length, group);
    }
    struct merge_entry *entry = job->merge_entry = NEW(struct merge_entry);
    entry->job = job;
    entry->held_up = scheduler_is_backed_up(merger->scheduler) ||
                     !execution_kernels_are_ready(scheduler_execution(job));
    entry->group = group;
    TAILQ_INSERT_TAIL(&group->entries, entry, link);
}

static void leave_group(struct merger *merger, struct merge_entry *entry)
{
    struct merge_group *group = entry->group;
    entry->group = NULL;
    TAILQ_REMOVE(&group->entries, entry, link);
    if (!TAILQ_EMPTY(&group->entries))
        return;
    set_grown(merger, group, false);
    table_remove(&merger->groups, group->key.chars, group->key.length);
    text_free(&group->key);
    free(group);
}

static void withdraw(struct merge_hooks *hooks, struct job *job)
{
    struct merge_entry *entry = job->merge_entry;
    if (entry->group)
        leave_group(merger_of(hooks), entry);
    else
        merged_job_leave(entry);
    free(entry);
    job->merge_entry = NULL;
}

static uint64_t bytes_of(const struct plan *plan)
{
    uint64_t bytes = plan->constant_bytes;
    for (size_t i = 0; i < plan->returns.count; i++)
        bytes += plan->returns.items[i].region.size;
    return bytes;
}

/* A call of lower priority stays behind, so that it cannot slow down the one whose turn it is. */
static size_t choose_calls(struct merge_entry *first, struct merge_entry *chosen[MAX_ROWS])
{
    uint64_t rows = plan_of(first->job)->rows, bytes = bytes_of(plan_of(first->job));
    size_t count = 0, searched = 0;
    chosen[count++] = first;
    for (struct merge_entry *entry = TAILQ_FIRST(&first->group->entries);
         entry && rows < MAX_ROWS && searched++ < MAX_SEARCHED; entry = TAILQ_NEXT(entry, link)) {
        const struct plan *plan = plan_of(entry->job);
        if (entry == first || entry->job->status.priority < first->job->status.priority ||
            rows + plan->rows > MAX_ROWS || bytes + bytes_of(plan) > MAX_BYTES)
            continue;
        rows += plan->rows;
        bytes += bytes_of(plan);
        chosen[count++] = entry;
    }
    return count;
}

/* A rough estimate, which counts the steps of a loop once. */
static uint64_t device_ns(const struct plan *plan)
{
    uint64_t total = 0;
    for (const struct plan_step *step = plan->steps.items;
         step < plan->steps.items + plan->steps.count; step++)
        total += step->dispatch_ns * divide_up(step->groups, max_u64(step->groups_per_dispatch, 1));
    return total;
}

/* Whether the call could run now, and might time out if it waited for a compiler instead. */
static bool is_urgent(const struct job *job, uint64_t now_ns)
{
    uint64_t slow_ns = (plan_of(job)->kernels.count + 1) * SLOW_COMPILE_NS;
    return job->timeout_ns && job->timeout_ns < now_ns - job->accepted_ns + slow_ns &&
           execution_kernels_are_ready(scheduler_execution(job));
}

/* A plan takes about as long to make as to run, but compiling takes far longer. So calls wait for
 * that only if they were in for a wait anyway, if running them one by one would take as long, or if
 * they came as one batch, which asks for throughput. A batch's jobs have one time of acceptance. */
static enum patience patience_of(struct merge_entry *const *chosen, size_t count)
{
    const struct job *first = chosen[0]->job;
    uint64_t now_ns = clock_ns();
    bool held_up = now_ns - first->accepted_ns >= QUICK_COMPILE_NS, one_batch = true;
    for (size_t i = 0; i < count; i++) {
        if (is_urgent(chosen[i]->job, now_ns))
            return WAIT_FOR_NOTHING;
        held_up |= chosen[i]->held_up;
        one_batch &= chosen[i]->job->accepted_ns == first->accepted_ns;
    }
    bool worth_it =
        held_up || one_batch || (count - 1) * device_ns(plan_of(first)) >= QUICK_COMPILE_NS;
    return worth_it ? WAIT_FOR_KERNELS : WAIT_FOR_PLAN;
}

static bool merge(struct merge_hooks *hooks, struct job *job)
{
    struct merger *merger = merger_of(hooks);
    struct merge_entry *chosen[MAX_ROWS];
    size_t count = choose_calls(job->merge_entry, chosen);
    if (count == 1 || !merged_job_begin(merger, chosen, count, patience_of(chosen, count)))
        return false;
    for (size_t i = 0; i < count; i++)
        leave_group(merger, chosen[i]);
    return true;
}

/* If this stops early, the end of a plan sets the timer again. */
static void prepare_groups(struct timer *timer)
{
    struct merger *merger = CONTAINER_OF(timer, struct merger, preparation);
    for (struct merge_group *group;
         merged_job_can_prepare(merger) && (group = TAILQ_FIRST(&merger->grown));) {
        set_grown(merger, group, false);
        struct merge_entry *chosen[MAX_ROWS];
        size_t count = choose_calls(TAILQ_FIRST(&group->entries), chosen);
        if (count > 1)
            merged_job_prepare(merger, chosen, count);
    }
}

void merger_init(struct merger *merger)
{
    merger->hooks = (struct merge_hooks){offer, withdraw, merge};
    merger->scheduler->merging = &merger->hooks;
    TAILQ_INIT(&merger->grown);
    timer_init(&merger->preparation, merger->jobs->loop, prepare_groups);
}

void merger_free(struct merger *merger)
{
    timer_free(&merger->preparation);
    table_free(&merger->groups);
}
