/* Keeps a copy of a benchmark's options, and runs its suite as a host job. */
#include "bench/bench.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "bench/harness/option_checks.h"
#include "bench/harness/suite.h"

const struct suite_runner suite_runners[SUITE_COUNT] = {
#define JOB_SUITE(name, summary) [SUITE_##name] = {name##_suite_check, name##_suite_run},
#include "proto/tables/suites.def"
};

struct bench {
    struct host_job host_job;
    struct engine *engine;
    const struct suite_runner *runner;
    struct suite_run run;
};

static uint64_t deadline_after(double seconds)
{
    double deadline_ns = (double)clock_ns() + seconds * (double)NS_PER_SECOND;
    return seconds > 0 && deadline_ns < (double)INT64_MAX ? (uint64_t)deadline_ns : NO_DEADLINE;
}

static void report_stats(struct suite_run *run, const struct engine_stats *before)
{
    struct engine_stats after = run_stats(run);
    run->report.cache.misses = after.cache.misses - before->cache.misses;
    run->report.cache.hits =
        (after.cache.hits - before->cache.hits) + (after.cache.disk_hits - before->cache.disk_hits);

    /* One of the running jobs is this one. */
    uint64_t others = (after.jobs.done - before->jobs.done) +
                      (after.jobs.failed - before->jobs.failed) + (after.jobs.running - 1);
    run->report.other_jobs = others;
    if (others > 0)
        RUN_NOTE(run, &run->report.notes, "other jobs shared the device during the run: %" PRIu64,
                 others);
}

static enum status bench_run(struct host_job *host_job, struct job *job, struct error *err)
{
    struct bench *bench = CONTAINER_OF(host_job, struct bench, host_job);
    struct suite_run *run = &bench->run;
    run->job = job;
    run->client = engine_client_create(bench->engine, job);
    run->deadline_ns = deadline_after(run->options.max_secs);

    struct engine_stats before = run_stats(run);
    enum status status = bench->runner->run(run, err);
    if (status == STATUS_TIMEOUT) {
        RUN_NOTE(run, &run->report.notes,
                 "max_secs ended the run after %g s, before every case had run",
                 run->options.max_secs);
        status = STATUS_OK;
    }
    report_stats(run, &before);
    engine_client_destroy(run->client);
    return status;
}

static void bench_destroy(struct host_job *host_job)
{
    struct bench *bench = CONTAINER_OF(host_job, struct bench, host_job);
    arena_free(&bench->run.arena);
    free(bench);
}

static enum status find_job_suite(const char *name, enum suite_id *out, struct error *err)
{
    TRY(suite_find(name, out, err));
    if (!suites[*out].on_wire)
        return STATUS_OK;
    return error_set(err, STATUS_UNSUPPORTED,
                     "the %s suite measures the wire, so it cannot be a job: run gpuctl bench %s",
                     name, name);
}

static void keep(struct suite_run *run, const char **word)
{
    if (word && *word)
        *word = arena_string(&run->arena, *word);
}

/* Copies the strings among the options. */
static void keep_words(struct suite_run *run)
{
    keep(run, &run->namespace);
    keep(run, &run->options.suite);
#define BENCH_OPTION(key, type, flag, value, help)                                                 \
    keep(run, _Generic(run->options.key, const char * : &run->options.key, default : NULL));
#include "proto/tables/suites.def"
}

enum status bench_create(const struct bench_params *params, struct host_job **out,
                         struct error *err)
{
    enum suite_id suite = 0;
    TRY(blame("suite", find_job_suite(params->options->suite, &suite, err), err));
    TRY(suite_check_options(suite, params->options, err));
    const struct suite_run run = {.options = *params->options,
                                  .caps = engine_caps(params->engine),
                                  .memory_limit = params->memory_limit,
                                  .namespace = params->namespace,
                                  .program = params->program,
                                  .part_count = 1,
                                  .arena = params->arena,
                                  .report.suite = suites[suite].name};
    TRY(suite_runners[suite].check(&run, err));

    struct bench *bench = NEW(struct bench);
    *bench = (struct bench){
        {.run = bench_run, .destroy = bench_destroy}, params->engine, &suite_runners[suite], run};
    keep_words(&bench->run);
    *out = &bench->host_job;
    return STATUS_OK;
}

const struct bench_report *bench_report(const struct host_job *host_job)
{
    return &CONTAINER_OF(host_job, const struct bench, host_job)->run.report;
}
