/* gpuctl wait. */
#include "cli/core/values.h"
#include "cli/jobs/job_print.h"

static enum outcome await(struct cli *cli, const struct job_set *set, struct job_wait wait)
{
    STEP(job_set_await(cli, set, wait));
    job_print_set(cli, set, JOBS_IN_OBJECT);
    STEP(job_set_judge(cli, set));

    size_t left = 0;
    for (size_t i = 0; i < set->count; i++)
        left += !gpuserve_job_ended(set->jobs[i]);
    if (wait.for_any ? left < set->count : left == 0)
        return OUTCOME_DONE;
    return cli_fail(cli, GPUSERVE_ERROR_DEADLINE,
                    "%zu of %zu jobs had not ended after %g s, and go on; wait again, or cancel",
                    left, set->count, wait.seconds);
}

enum outcome cmd_wait(struct cli *cli)
{
    struct job_wait wait = {.for_any = cli->args.values[OPTION_WAIT_ANY]};
    STEP(value_seconds(&cli->args, OPTION_WAIT_MAX_SECS, &wait.seconds));
    struct job_set set = {0};
    enum outcome outcome = job_set_open(cli, &set);
    if (outcome == OUTCOME_DONE)
        outcome = await(cli, &set, wait);
    job_set_free(&set);
    return outcome;
}
