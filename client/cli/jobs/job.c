/* Reads a job's JSON from the command line, and runs a job that a command has built. */
#include "cli/jobs/job.h"

#include "cli/core/whole_file.h"
#include "cli/io/interrupt.h"
#include "cli/io/need.h"
#include "cli/jobs/job_set.h"

enum outcome job_read(const struct cli *cli, const char *operand, struct text *out)
{
    static const struct whole_file_kind kind = {
        .what = "a job, which is JSON in UTF-8; upload data with gpuctl put"};
    if (operand[0] != '{' && operand[0] != '[')
        return whole_file_read(cli, operand, kind, out);
    text_append(out, operand);
    need_memory(!out->failed);
    return OUTCOME_DONE;
}

enum outcome job_run(struct cli *cli, const gpuserve_ops *ops, const gpuserve_job_params *params,
                     gpuserve_job **out)
{
    *out = NULL;
    if (interrupt_signal())
        return cli_fail(cli, GPUSERVE_ERROR_INTERRUPTED, "interrupted");

    /* A submission that was cut short could leave a job running whose id we never learn. */
    cli->shielded = true;
    gpuserve_status status = gpuserve_ops_submit(cli->client, ops, params, JOB_POLL_MS, out);
    cli->shielded = false;
    STEP(cli_check(cli, status));
    STEP(job_set_await(cli, &(struct job_set){out, 1}, (struct job_wait){.owned = true}));
    return cli_check(cli, gpuserve_job_result(cli->client, *out));
}
