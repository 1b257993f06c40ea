#include "bench/bench.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "bench/blame.h"
#include "bench/suite.h"

struct suite {
    const char *name;
    enum status (*check)(const struct run *run, struct error *err);
    enum status (*run)(struct run *run, struct error *err);
};

static const struct suite suites[] = {
#define X(name) {#name, name##_suite_check, name##_suite_run},
#include "bench/suites.def"
#undef X
};

/* Each name follows a ", ". */
static const char suite_names[] =
#define X(name) ", " #name
#include "bench/suites.def"
#undef X
    ;

struct bench {
    struct routine routine;
    const struct suite *suite;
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
    enum status status = bench->suite->run(run, err);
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

static const struct suite *find_suite(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(suites); i++)
        if (strcmp(name, suites[i].name) == 0)
            return &suites[i];
    return NULL;
}

static enum status refuse_suite(const char *name, struct error *err)
{
    const char *known = &suite_names[strlen(", ")];
    if (!name)
        return error_set(err, STATUS_BAD_REQUEST, "a benchmark needs a suite; the suites are: %s",
                         known);
    return error_set(err, STATUS_UNSUPPORTED, "there is no suite \"%.64s\"; the suites are: %s",
                     name, known);
}

static enum status check_iters(uint64_t iters, struct error *err)
{
    if (iters <= BENCH_MAX_ITERS)
        return STATUS_OK;
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "iters is %" PRIu64 " and the limit is %d: ask for fewer", iters,
                     BENCH_MAX_ITERS);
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
    const struct suite *suite = find_suite(options->suite);
    if (!suite)
        return blame("suite", refuse_suite(options->suite, err), err);
    TRY(blame("iters", check_iters(options->iters, err), err));
    struct run run = {.options = *options, .caps = caps, .memory_limit = memory_limit};
    TRY(suite->check(&run, err));

    struct bench *bench = NEW(struct bench);
    *bench = (struct bench){{.run = bench_run, .destroy = bench_destroy}, suite, run};
    bench->run.report.suite = suite->name;
    keep_words(&bench->run);
    *out = &bench->routine;
    return STATUS_OK;
}

const struct bench_report *bench_report(const struct routine *routine)
{
    const char *start = (const char *)routine - offsetof(struct bench, routine);
    return &((const struct bench *)(const void *)start)->run.report;
}
