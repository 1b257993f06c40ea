/* Runs a suite as a job or over the wire. */
#include "cli/bench/measure.h"

#include "cli/bench/options.h"
#include "cli/bench/run.h"
#include "cli/job_set.h"
#include "cli/reply.h"

static enum outcome await_report(struct cli *cli, const struct job_set *set, json_t **report)
{
    STEP(job_set_await(cli, set, (struct job_wait){.owned = true}));
    STEP(cli_check(cli, gpuserve_job_result(cli->client, set->jobs[0])));
    json_t *document;
    STEP(reply_parse(cli, gpuserve_job_json(set->jobs[0]), &document));
    *report = json_incref(json_object_get(document, "report"));
    json_decref(document);
    if (!json_is_array(json_object_get(*report, "cases")))
        return cli_fail(cli, GPUSERVE_ERROR_PROTOCOL, "the job ended without a report");
    return OUTCOME_DONE;
}

static enum outcome run_as_job(struct cli *cli, const struct bench_options *given, json_t **report)
{
    gpuserve_ops *ops = gpuserve_ops_open();
    bench_add_op(ops, given);
    gpuserve_job *job = NULL;
    cli->shielded = true; /* Else the job could be left running, with its id not known. */
    gpuserve_status status = gpuserve_ops_submit(cli->client, ops, NULL, JOB_POLL_MS, &job);
    cli->shielded = false;
    gpuserve_ops_close(ops);
    STEP(cli_check(cli, status));
    enum outcome outcome = await_report(cli, &(struct job_set){&job, 1}, report);
    gpuserve_job_close(job);
    return outcome;
}

/* A suite that is not known here goes to the daemon, which may be newer. */
enum outcome bench_measure(struct cli *cli, const struct bench_options *given, json_t **report)
{
    enum suite_id suite = 0;
    struct error err;
    if (suite_find(given->suite, &suite, &err) == STATUS_OK && suites[suite].on_wire)
        return run_suite(cli, suite, given, report);
    return run_as_job(cli, given, report);
}
