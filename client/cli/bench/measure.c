/* Runs a suite as a job or over the wire. */
#include "cli/bench/measure.h"

#include <string.h>

#include "cli/bench/options.h"
#include "cli/bench/run.h"
#include "cli/core/reply.h"
#include "cli/core/whole_file.h"
#include "cli/io/need.h"
#include "cli/jobs/job_set.h"

static enum outcome read_report(const struct cli *cli, const gpuserve_job *job, json_t **report)
{
    json_t *document;
    STEP(reply_parse(cli, gpuserve_job_json(job), &document));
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
    enum outcome outcome = job_run(cli, ops, NULL, &job);
    if (outcome == OUTCOME_DONE)
        outcome = read_report(cli, job, report);
    gpuserve_ops_close(ops);
    gpuserve_job_close(job);
    return outcome;
}

static enum outcome run_with_job(struct cli *cli, struct bench_options given, json_t **report)
{
    struct text json = {0};
    enum outcome outcome = whole_file_read_job(cli, given.job, &json);
    given.job = json.chars;
    if (outcome == OUTCOME_DONE)
        outcome = run_as_job(cli, &given, report);
    text_free(&json);
    return outcome;
}

static void add_count(json_t *sum, const json_t *part, const char *key)
{
    json_t *count = json_object_get(sum, key);
    (void)json_integer_set(count, json_integer_value(count) +
                                      json_integer_value(json_object_get(part, key)));
}

static void join(json_t *report, const json_t *part)
{
    static const char *const lists[] = {"cases", "notes"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        need_memory(json_array_extend(json_object_get(report, lists[i]),
                                      json_object_get(part, lists[i])) == 0);
    add_count(json_object_get(report, "cache"), json_object_get(part, "cache"), "hits");
    add_count(json_object_get(report, "cache"), json_object_get(part, "cache"), "misses");
    add_count(report, part, "other_jobs");
}

/* Why a wire suite cannot follow the daemon's, or NULL. */
static const char *obstacle(const struct bench_options *given, double left_secs)
{
    if (given->max_secs > 0 && left_secs <= 0)
        return "max_secs had passed";
    return run_takes_dtype(given->dtype) ? NULL : "it takes dtype f32 or f16";
}

/* The daemon's suites, and then those that measure the wire, within the one max_secs. */
static enum outcome run_all(struct cli *cli, const struct bench_options *given, json_t **report)
{
    double end_ms = clock_ms() + given->max_secs * 1000;
    STEP(run_as_job(cli, given, report));
    json_t *notes = json_object_get(*report, "notes");
    if (!json_is_array(notes))
        return cli_fail(cli, GPUSERVE_ERROR_PROTOCOL, "the daemon's report has no notes");

    for (enum suite_id suite = 0; suite < SUITE_COUNT; suite++) {
        if (!suites[suite].on_wire)
            continue;
        double left_secs = (end_ms - clock_ms()) / 1000;
        const char *why = obstacle(given, left_secs);
        if (why) {
            json_t *note = json_sprintf("%s was left out: %s", suites[suite].name, why);
            need_memory(json_array_append_new(notes, note) == 0);
            continue;
        }
        struct bench_options rest = *given;
        rest.suite = suites[suite].name;
        rest.max_secs = given->max_secs > 0 ? left_secs : 0;
        json_t *part = NULL;
        STEP(run_suite(cli, suite, &rest, &part));
        join(*report, part);
        json_decref(part);
    }
    return OUTCOME_DONE;
}

/* A suite that is not known here goes to the daemon, which may be newer. */
enum outcome bench_measure(struct cli *cli, const struct bench_options *given, json_t **report)
{
    enum suite_id suite = 0;
    struct error err;
    if (suite_find(given->suite, &suite, &err) == STATUS_OK && suites[suite].on_wire)
        return run_suite(cli, suite, given, report);
    if (strcmp(given->suite, "all") == 0)
        return run_all(cli, given, report);
    return given->job ? run_with_job(cli, *given, report) : run_as_job(cli, given, report);
}
