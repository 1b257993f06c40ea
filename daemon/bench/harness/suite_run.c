/* Adds progress, notes and figures to a run's report. */
#include "bench/harness/suite_run.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void run_progress(struct suite_run *run, double fraction)
{
    double of_part = ((double)run->case_index + fraction) / (double)run->case_count;
    run->progress =
        fmax(run->progress, ((double)run->part_index + of_part) / (double)run->part_count);
    job_report_progress(run->job, run->progress);
}

void run_figure(struct suite_run *run, struct bench_case *entry, const char *key, double figure)
{
    *ARRAY_PUSH(&run->arena, &entry->fields) = (struct bench_field){key, .figure = figure};
}

void run_word(struct suite_run *run, struct bench_case *entry, const char *key, const char *word)
{
    *ARRAY_PUSH(&run->arena, &entry->fields) = (struct bench_field){key, .word = word};
}

void run_ratio(struct suite_run *run, struct bench_case *entry, const char *key, double over,
               double under)
{
    if (over > 0 && under > 0)
        run_figure(run, entry, key, over / under);
}

static enum status read_stats(const struct call *call)
{
    *(struct engine_stats *)call->context = engine_stats(call->engine);
    return STATUS_OK;
}

struct engine_stats run_stats(struct suite_run *run)
{
    struct engine_stats stats;
    engine_client_insist(run->client, read_stats, &stats);
    return stats;
}
