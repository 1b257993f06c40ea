/* The life of a merge: plan the joined call, run it, and answer the calls or send them back. */
#include "engine/merging/merge.h"

#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "engine/buffers/version.h"
#include "engine/jobs/job_table.h"
#include "engine/merging/rows.h"

struct merged_call {
    struct job *job; /* NULL once it has ended. */
    uint64_t first_row;
};

struct merge {
    struct merger *merger;
    struct arena arena;
    struct merged_call *calls;
    size_t call_count, waiting_count;
    uint64_t rows; /* Not counting those that only round the number up. */

    /* What the job needs of the first call, which may end before it. Each has a reference. */
    struct job_origin origin;
    uint64_t sequence;
    struct shared_plan *first_plan;
    struct version **first_inputs;
    size_t next_guard;

    struct job_params params;
    struct task planning;
    bool on_worker;
    struct execution *execution; /* From when it is planned until it is queued. */
    struct shared_plan *plan;
    struct job *job;
    struct waiter waiter;
    struct timer turn; /* The scheduler must not be re-entered, so changes are seen to from here. */
};

/* Each number of rows takes a plan, and perhaps kernels. So it is rounded up to three significant
 * bits, which adds less than a quarter. */
static uint64_t round_rows(uint64_t rows)
{
    uint64_t step = 1;
    while (rows > 8 * step)
        step *= 2;
    return round_up(rows, step);
}

/* Answers as the store did for the first call. The names come in the same order as they did then.
 */
static enum status look_up(void *context, const char *name, struct array_type *out,
                           struct error *err)
{
    struct merge *merge = context;
    size_t count = merge->first_plan->guards.count;
    for (size_t tried = 0; tried < count; tried++) {
        const struct plan_guard *guard =
            &merge->first_plan->guards.items[merge->next_guard++ % count];
        if (guard->status == STATUS_OK && !strcmp(guard->name, name)) {
            *out = guard->type;
            return STATUS_OK;
        }
    }
    return error_set(err, STATUS_NOT_FOUND, "the calls did not read \"%s\"", name);
}

/* For any thread. Sets merge->execution if it succeeds. */
static enum status plan(struct merge *merge, bool known_only)
{
    const struct execution_env *env = merge->merger->env;
    struct tuning tuning;
    const struct plan_request request = {
        .params = {.program = merge->params.program,
                   .args = merge->params.args,
                   .caps = env->caps,
                   .tuning = &tuning,
                   .lookup = look_up,
                   .context = merge,
                   .max_returned_elements = UINT64_MAX},
        .namespace = merge->origin.space->name,
        .program_id = merge->params.program_id,
        .tuning_edition = tuning_holder_read(env->tuning, &tuning),
        .known_only = known_only,
    };
    struct error ignored;
    return execution_create(env, merge->origin.account, &merge->params, &request, &merge->execution,
                            &ignored);
}

/* Whether the plan is proved to keep its rows apart, and reads what the first call does. */
static bool is_usable(const struct merge *merge, const struct plan *plan)
{
    const struct plan *first = &merge->first_plan->plan;
    bool usable = plan->rows > 0 && plan->inputs.count == first->inputs.count;
    for (size_t i = 0; usable && i < plan->inputs.count; i++)
        usable = !strcmp(plan->inputs.items[i].name, first->inputs.items[i].name);
    return usable;
}

/* If it leaves merge->job NULL, the calls are sent back. */
static void queue_job(struct merge *merge)
{
    struct merger *merger = merge->merger;
    const struct shared_plan *shared = execution_plan(merge->execution);
    if (!shared || merge->waiting_count == 0 || !is_usable(merge, &shared->plan)) {
        timer_set(&merge->turn, 0);
        return;
    }
    merge->plan = cached_ref((struct cached *)&shared->cached);
    merge->job = job_create(merger->jobs, &merge->origin, &merge->params, NULL, 0, clock_ns());
    scheduler_add_merged(merger->scheduler, merge->job, merge->execution, merge->sequence);
    merge->execution = NULL;
    job_await(merge->job, &merge->waiter);
}

static void plan_on_worker(struct task *task)
{
    plan(CONTAINER_OF(task, struct merge, planning), false);
}

static void on_planned(struct task *task)
{
    struct merge *merge = CONTAINER_OF(task, struct merge, planning);
    merge->on_worker = false;
    merge->merger->planning--;
    queue_job(merge);
    scheduler_advance(merge->merger->scheduler);
}

/* The job's time was charged to the first call's principal, and is now shared out by rows. */
static void answer(struct merge *merge, const struct merged_call *call, uint32_t merged)
{
    struct job *job = call->job;
    const struct plan *own = &execution_plan(scheduler_execution(job))->plan;
    const struct job_status *whole = job_status(merge->job);
    struct job_status *status = &job->status;
    status->outputs =
        rows_split(own, &merge->plan->plan, whole->outputs, call->first_row, &job->arena);
    status->output_count = whole->output_count;
    status->merged = merged;
    status->repeats = whole->repeats;
    status->iterations = whole->iterations;
    status->tally.dispatches = whole->tally.dispatches;
    status->tally.compile_ns += whole->tally.compile_ns;
    status->tally.gpu_ns = whole->tally.gpu_ns * own->rows / merge->rows;
    job_note_kernels(job, &merge->plan->plan);
    if (job->flow != merge->job->flow) {
        flow_correct(job->flow, (int64_t)status->tally.gpu_ns);
        flow_correct(merge->job->flow, -(int64_t)status->tally.gpu_ns);
    }
    scheduler_finish_lent(job);
}

static void settle_calls(struct merge *merge)
{
    bool done = merge->job && job_status(merge->job)->state == JOB_DONE;
    merge->merger->stats.runs += done;
    merge->merger->stats.calls += done ? merge->waiting_count : 0;
    for (size_t i = 0; i < merge->call_count; i++) {
        struct job *job = merge->calls[i].job;
        if (!job)
            continue;
        free(job->merge_entry);
        job->merge_entry = NULL;
        if (done)
            answer(merge, &merge->calls[i], (uint32_t)merge->call_count);
        else
            scheduler_take_back(job);
    }
}

static void free_merge(struct merge *merge)
{
    for (size_t i = 0; i < merge->first_plan->plan.inputs.count; i++)
        version_release(merge->first_inputs[i]);
    execution_discard(merge->execution);
    job_release(merge->job);
    cached_release(merge->plan ? &merge->plan->cached : NULL);
    cached_release(&merge->first_plan->cached);
    cached_release(merge->params.program_record);
    namespace_release(merge->origin.space);
    timer_free(&merge->turn);
    merge->merger->merges--;
    arena_free(&merge->arena);
    free(merge);
}

static void take_turn(struct timer *timer)
{
    struct merge *merge = CONTAINER_OF(timer, struct merge, turn);
    struct scheduler *scheduler = merge->merger->scheduler;
    if (merge->job && merge->waiting_count == 0)
        job_cancel(merge->job);
    if (merge->on_worker || (merge->job && !job_has_ended(merge->job)))
        return;
    settle_calls(merge);
    free_merge(merge);
    scheduler_advance(scheduler);
}

static void on_job_end(struct waiter *waiter)
{
    timer_set(&CONTAINER_OF(waiter, struct merge, waiter)->turn, 0);
}

static void copy_from_first(struct merge *merge, const struct job *first)
{
    const struct execution *execution = scheduler_execution(first);
    merge->origin = (struct job_origin){first->space, first->account, first->principal};
    merge->origin.space->refcount++;
    merge->sequence = first->sequence;
    merge->first_plan = cached_ref((struct cached *)&execution_plan(execution)->cached);
    size_t count = merge->first_plan->plan.inputs.count;
    merge->first_inputs = ARENA_NEW(&merge->arena, struct version *, count);
    for (size_t i = 0; i < count; i++)
        merge->first_inputs[i] = version_ref(execution_input(execution, i));

    merge->params = *execution_call(execution);
    cached_ref(merge->params.program_record);
    merge->params.bindings = ARENA_NEW(&merge->arena, struct job_bindings, 1);
    merge->params.bindings->inputs = merge->first_inputs;
    merge->params.priority = first->status.priority;
    merge->params.unlisted = true;
}

void merge_begin(struct merger *merger, struct merge_entry *const *entries, size_t count)
{
    struct merge *merge = NEW(struct merge);
    *merge = (struct merge){.merger = merger,
                            .call_count = count,
                            .waiting_count = count,
                            .planning = {.work = plan_on_worker, .done = on_planned},
                            .waiter.wake = on_job_end};
    merger->merges++;
    timer_init(&merge->turn, merger->jobs->loop, take_turn);
    copy_from_first(merge, entries[0]->job);

    merge->calls = ARENA_NEW(&merge->arena, struct merged_call, count);
    const struct execution **executions = ARENA_NEW(&merge->arena, const struct execution *, count);
    for (size_t i = 0; i < count; i++) {
        entries[i]->merge = merge;
        entries[i]->place = i;
        merge->calls[i] = (struct merged_call){entries[i]->job, merge->rows};
        executions[i] = scheduler_execution(entries[i]->job);
        merge->rows += execution_plan(executions[i])->plan.rows;
        scheduler_lend(entries[i]->job);
    }
    merge->params.args = rows_join(executions, count, round_rows(merge->rows), &merge->arena);

    merge->on_worker = plan(merge, true) == STATUS_PENDING;
    merger->planning += merge->on_worker;
    if (merge->on_worker)
        loop_offload(merger->jobs->loop, &merge->planning);
    else
        queue_job(merge);
}

void merge_leave(const struct merge_entry *entry)
{
    struct merge *merge = entry->merge;
    merge->calls[entry->place].job = NULL;
    if (--merge->waiting_count == 0)
        timer_set(&merge->turn, 0);
}
