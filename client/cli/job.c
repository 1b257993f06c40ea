/* Writes jobs and runs them. */
#include "cli/job.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "proto/json.h"

enum {
    POLL_MS = 200, /* How often the bar moves, and how long Ctrl-C can go unnoticed. */
    BAR_WIDTH = 30,
};

void job_add_string(struct text *json, const char *key, const char *value)
{
    if (!value)
        return;
    text_printf(json, ",\"%s\":", key);
    json_append_string(json, value);
}

static void draw_progress(const gpuserve_job *job, bool cancelling)
{
    const char *doing = gpuserve_job_get_state(job) == GPUSERVE_JOB_QUEUED ? "queued" : "running";
    double progress = gpuserve_job_progress(job);
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < (int)(progress * BAR_WIDTH) ? '#' : '.';
    fprintf(stderr, "\r[%s] %3d%% %s\033[K", bar, (int)(progress * 100),
            cancelling ? "cancelling" : doing);
}

static gpuserve_status await_end(gpuserve_client *client, gpuserve_job *job)
{
    bool shows_progress = isatty(STDERR_FILENO) && !gpuserve_job_ended(job);
    bool cancelling = false;
    gpuserve_status status = GPUSERVE_OK;
    while (status == GPUSERVE_OK && !gpuserve_job_ended(job)) {
        if (shows_progress)
            draw_progress(job, cancelling);
        if (interrupt_signal() && !cancelling) {
            cancelling = true;
            status = gpuserve_job_cancel(client, job);
        } else {
            status = gpuserve_job_wait(client, job, POLL_MS);
        }
    }
    if (shows_progress)
        fputs("\r\033[K", stderr);
    return status;
}

enum outcome job_run(struct cli *cli, const char *json, gpuserve_job **out)
{
    *out = NULL;
    if (interrupt_signal())
        return cli_fail(cli, GPUSERVE_ERROR_INTERRUPTED, "interrupted");

    /* A submission that was cut short could leave a job running whose id we never learn. */
    cli->shielded = true;
    gpuserve_status status = gpuserve_job_submit(cli->client, json, POLL_MS, out);
    if (status == GPUSERVE_OK)
        status = await_end(cli->client, *out);
    cli->shielded = false;
    return cli_check(cli, status);
}
