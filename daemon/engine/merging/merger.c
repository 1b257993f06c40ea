/* Sorts the ready calls into groups that could run as one, and chooses which of a group do. */
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "engine/merging/merge.h"
#include "plan/call.h"

enum {
    MAX_ROWS = 256,
    MAX_BYTES = 16 * MIB,     /* Of the arguments and the results, which the loop thread copies. */
    MAX_KEY_BYTES = 64 * KIB, /* A call with more in common than this runs alone. */
    MAX_SEARCHED = 4 * MAX_ROWS,
    MAX_PLANNING = 4,
};

struct merge_group {
    struct text key;
    TAILQ_HEAD(, merge_entry) entries; /* Oldest first. */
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
    } else {
        group = NEW(struct merge_group);
        group->key = key;
        TAILQ_INIT(&group->entries);
        table_insert(&merger->groups, key.chars, key.length, group);
    }
    struct merge_entry *entry = job->merge_entry = NEW(struct merge_entry);
    entry->job = job;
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
        merge_leave(entry);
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

static bool merge(struct merge_hooks *hooks, struct job *job)
{
    struct merger *merger = merger_of(hooks);
    struct merge_entry *chosen[MAX_ROWS];
    size_t count = merger->planning < MAX_PLANNING ? choose_calls(job->merge_entry, chosen) : 1;
    if (count == 1)
        return false;
    for (size_t i = 0; i < count; i++)
        leave_group(merger, chosen[i]);
    merge_begin(merger, chosen, count);
    return true;
}

void merger_init(struct merger *merger)
{
    merger->hooks = (struct merge_hooks){offer, withdraw, merge};
    merger->scheduler->merging = &merger->hooks;
}

void merger_free(struct merger *merger)
{
    table_free(&merger->groups);
}
