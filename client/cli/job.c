/* Writes jobs and runs them. */
#include "cli/job.h"

#include "cli/interrupt.h"
#include "cli/job_set.h"
#include "proto/json.h"

void job_add_string(struct text *json, const char *key, const char *value)
{
    if (!value)
        return;
    text_printf(json, ",\"%s\":", key);
    json_append_string(json, value);
}

enum outcome job_run(struct cli *cli, const char *json, gpuserve_job **out)
{
    *out = NULL;
    if (interrupt_signal())
        return cli_fail(cli, GPUSERVE_ERROR_INTERRUPTED, "interrupted");

    /* A submission that was cut short could leave a job running whose id we never learn. */
    cli->shielded = true;
    gpuserve_status status = gpuserve_job_submit(cli->client, json, JOB_POLL_MS, out);
    cli->shielded = false;
    STEP(cli_check(cli, status));
    return job_set_await(cli, &(struct job_set){out, 1}, (struct job_wait){.owned = true});
}
