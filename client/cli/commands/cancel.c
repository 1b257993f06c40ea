/* gpuctl cancel. */
#include "cli/jobs/job_print.h"

static enum outcome cancel(struct cli *cli, const struct job_set *set)
{
    STEP(cli_check(cli, job_set_cancel(cli->client, set)));
    STEP(job_set_await(cli, set, (struct job_wait){0}));
    job_print_set(cli, set, JOBS_IN_OBJECT);
    return OUTCOME_DONE;
}

/* Goes on past an id that is not known, as kill does. */
enum outcome cmd_cancel(struct cli *cli)
{
    struct job_set set = {0};
    enum outcome opened = job_set_open(cli, &set);
    enum outcome cancelled = set.count > 0 ? cancel(cli, &set) : OUTCOME_DONE;
    job_set_free(&set);
    return opened == OUTCOME_DONE ? cancelled : opened;
}
