#include "bench/bench.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "bench/blame.h"
#include "bench/suite.h"

struct runner {
    enum status (*check)(const struct run *run, struct error *err);
    enum status (*run)(struct run *run, struct error *err);
};

static const struct runner runners[SUITE_COUNT] = {
#define JOB_SUITE(name, summary) [SUITE_##name] = {name##_suite_check, name##_suite_run},
#include "proto/suites.def"
};

struct bench {
    struct routine routine;
    const struct runner *runner;
    struct run run;
};

static uint64_t deadline_after(double seconds)
{
    double deadline_ns = (double)clock_ns() + seconds * (double)NS_PER_SECOND;
    return seconds > 0 && deadline_ns < (double)INT64_MAX ? (uint64_t)deadline_ns : NO_DEADLINE;
}

static enum status read_stats(const struct call *call)
{
    *(struct engine_stats *)call->context = engine_stats(call->engine);
    return STATUS_OK;
}

static void report_stats(struct run *run, const struct engine_stats *before)
{
    struct engine_stats after;
    proxy_insist(run->proxy, read_stats, &after);
    run->report.cache.misses = after.cache.misses - before->cache.misses;
    run->report.cache.hits =
        (after.cache.hits - before->cache.hits) + (after.cache.disk_hits - before->cache.disk_hits);

    uint64_t others = after.jobs.done - before->jobs.done;
    if (others > 0)
        run_note(run, &run->report.notes,
                 run_printf(run, "other jobs shared the device during the run: %" PRIu64, others));
}

static enum status bench_run(struct routine *routine, struct engine *engine, struct job *job,
                             struct error *err)
{
    struct bench *bench = CONTAINER_OF(routine, struct bench, routine);
    struct run *run = &bench->run;
    run->caps = engine_caps(engine);
    run->job = job;
    run->proxy = proxy_create(engine, job);
    run->deadline_ns = deadline_after(run->options.max_secs);

    struct engine_stats before;
    proxy_insist(run->proxy, read_stats, &before);
    enum status status = bench->runner->run(run, err);
    if (status == STATUS_TIMEOUT) {
        run_note(run, &run->report.notes,
                 run_printf(run, "max_secs ended the run after %g s, before every case had run",
                            run->options.max_secs));
        status = STATUS_OK;
    }
    report_stats(run, &before);
    proxy_destroy(run->proxy);
    return status;
}

static void bench_destroy(struct routine *routine)
{
    struct bench *bench = CONTAINER_OF(routine, struct bench, routine);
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

static void keep_words(struct run *run)
{
    struct bench_options *options = &run->options;
    const char **words[] = {&options->suite, &options->variant, &options->precision};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (*words[i])
            *words[i] = arena_string(&run->arena, *words[i]);
}

enum status bench_create(const struct bench_options *options, const struct caps *caps,
                         uint64_t memory_limit, struct routine **out, struct error *err)
{
    enum suite_id suite = 0;
    TRY(blame("suite", find_job_suite(options->suite, &suite, err), err));
    TRY(suite_check_options(suite, options, err));
    struct run run = {.options = *options, .caps = caps, .memory_limit = memory_limit};
    TRY(runners[suite].check(&run, err));

    struct bench *bench = NEW(struct bench);
    *bench = (struct bench){{.run = bench_run, .destroy = bench_destroy}, &runners[suite], run};
    bench->run.report.suite = suites[suite].name;
    keep_words(&bench->run);
    *out = &bench->routine;
    return STATUS_OK;
}

const struct bench_report *bench_report(const struct routine *routine)
{
    const char *start = (const char *)routine - offsetof(struct bench, routine);
    return &((const struct bench *)(const void *)start)->run.report;
}
