/* The jobs that a command follows together. */
#include "cli/jobs/job_set.h"

#include <math.h>

#include "cli/io/interrupt.h"
#include "cli/io/need.h"
#include "cli/io/progress.h"
#include "proto/text/name.h"
#include "proto/text/text.h"
#include "src/core/clock.h"

static void make_room(struct job_set *set, size_t more)
{
    gpuserve_job **jobs = reallocarray(set->jobs, set->count + more + 1, sizeof(gpuserve_job *));
    need_memory(jobs != NULL);
    set->jobs = jobs;
}

/* A submission that was cut short could leave jobs running whose ids we never learn. */
static enum outcome shield(struct cli *cli)
{
    if (interrupt_signal())
        return cli_fail(cli, GPUSERVE_ERROR_INTERRUPTED, "interrupted");
    cli->shielded = true;
    return OUTCOME_DONE;
}

enum outcome job_set_submit(struct cli *cli, const gpuserve_batch *batch, bool at_once,
                            struct job_set *set)
{
    make_room(set, gpuserve_batch_size(batch));
    STEP(shield(cli));
    gpuserve_status status = gpuserve_batch_submit(cli->client, batch, at_once ? 0 : JOB_POLL_MS,
                                                   &set->jobs[set->count]);
    cli->shielded = false;
    set->count += status == GPUSERVE_OK ? gpuserve_batch_size(batch) : 0;
    return cli_check(cli, status);
}

enum outcome job_run(struct cli *cli, const gpuserve_ops *ops, const gpuserve_job_params *params,
                     gpuserve_job **out)
{
    *out = NULL;
    STEP(shield(cli));
    gpuserve_status status = gpuserve_ops_submit(cli->client, ops, params, JOB_POLL_MS, out);
    cli->shielded = false;
    STEP(cli_check(cli, status));
    STEP(job_set_await(cli, &(struct job_set){out, 1}, (struct job_wait){.owned = true}));
    return cli_check(cli, gpuserve_job_result(cli->client, *out));
}

enum outcome job_set_open(const struct cli *cli, struct job_set *set)
{
    const struct args *args = &cli->args;
    make_room(set, (size_t)args->operand_count);
    struct error err;
    for (int i = 0; i < args->operand_count; i++)
        if (name_check("job", args->operands[i], &err) != STATUS_OK)
            return args_misused(args, "%s", err.detail);

    enum outcome outcome = OUTCOME_DONE;
    for (int i = 0; i < args->operand_count; i++) {
        gpuserve_status status =
            gpuserve_job_open(cli->client, args->operands[i], &set->jobs[set->count]);
        if (status == GPUSERVE_OK)
            set->count++;
        else if (status == GPUSERVE_ERROR_NOT_FOUND || status == GPUSERVE_ERROR_EXPIRED)
            outcome = cli_check(cli, status);
        else
            return cli_check(cli, status);
    }
    return outcome;
}

void job_set_free(struct job_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        gpuserve_job_close(set->jobs[i]);
    free(set->jobs);
    *set = (struct job_set){0};
}

/* Cancels the last first, so that no job fails because one that it depends on was cancelled. */
gpuserve_status job_set_cancel(gpuserve_client *client, const struct job_set *set)
{
    gpuserve_status status = GPUSERVE_OK;
    for (size_t i = set->count; status == GPUSERVE_OK && i-- > 0;)
        status = gpuserve_job_cancel(client, set->jobs[i]);
    return status;
}

struct tally {
    size_t queued, ended;
    double progress;
};

static struct tally take_tally(const struct job_set *set)
{
    struct tally tally = {0};
    for (size_t i = 0; i < set->count; i++) {
        bool ended = gpuserve_job_ended(set->jobs[i]);
        tally.ended += ended;
        tally.queued += gpuserve_job_get_state(set->jobs[i]) == GPUSERVE_JOB_QUEUED;
        tally.progress += ended ? 1 : gpuserve_job_progress(set->jobs[i]);
    }
    return tally;
}

static gpuserve_status poll_once(gpuserve_client *client, const struct job_set *set, bool for_any,
                                 double left_ms)
{
    uint32_t wait_ms = (uint32_t)ceil(fmin(left_ms, JOB_POLL_MS));
    size_t index = 0;
    return for_any ? gpuserve_job_wait_any(client, set->jobs, set->count, wait_ms, &index)
                   : gpuserve_job_wait_all(client, set->jobs, set->count, wait_ms);
}

enum outcome job_set_await(struct cli *cli, const struct job_set *set, struct job_wait wait)
{
    double end_ms = wait.seconds > 0 ? clock_ms() + wait.seconds * 1000 : (double)INFINITY;
    struct progress bar = {0};
    bool cancelling = false;
    gpuserve_status status = GPUSERVE_OK;
    cli->shielded = wait.owned;
    while (status == GPUSERVE_OK) {
        struct tally tally = take_tally(set);
        double left_ms = end_ms - clock_ms();
        if (tally.ended == set->count || (wait.for_any && tally.ended > 0) || left_ms <= 0)
            break;
        const char *doing = tally.queued + tally.ended == set->count ? "queued" : "running";
        if (!wait.quiet)
            progress_show(&bar, tally.progress / (double)set->count,
                          cancelling ? "cancelling" : doing);
        if (wait.owned && interrupt_signal() && !cancelling) {
            cancelling = true;
            status = job_set_cancel(cli->client, set);
        } else {
            status = poll_once(cli->client, set, wait.for_any, left_ms);
        }
    }
    cli->shielded = false;
    progress_clear(&bar);
    return cli_check(cli, status);
}

enum outcome job_set_judge(const struct cli *cli, const struct job_set *set)
{
    enum outcome outcome = OUTCOME_DONE;
    for (size_t i = 0; i < set->count; i++) {
        const gpuserve_job *job = set->jobs[i];
        gpuserve_status status =
            gpuserve_job_ended(job) ? gpuserve_job_result(cli->client, job) : GPUSERVE_OK;
        if (status != GPUSERVE_OK)
            outcome = cli_fail_about(cli, status, phrase("job %s", gpuserve_job_id(job)).chars);
    }
    return outcome;
}
