/* A sample as text for people. */
#include "cli/top/view.h"

#include <time.h>

#include "cli/core/reply.h"
#include "cli/io/progress.h"
#include "cli/io/table.h"
#include "cli/io/terminal.h"
#include "proto/text/text.h"

static const json_t *stats_of(const json_t *sample, const char *group)
{
    return json_object_get(json_object_get(sample, "stats"), group);
}

static struct phrase time_of(const json_t *sample)
{
    struct phrase out = {"?"};
    struct tm local;
    if (localtime_r(&(time_t){(time_t)reply_number(sample, "time")}, &local))
        strftime(out.chars, sizeof out.chars, "%T", &local);
    return out;
}

static struct phrase use_of(const json_t *sample)
{
    if (!json_is_number(json_object_get(sample, "gpu_use")))
        return phrase("-");
    return phrase("%.0f%%", reply_number(sample, "gpu_use") * 100);
}

static struct phrase memory_of(const json_t *memory, const char *limit_key)
{
    return phrase("%s of %s", reply_size(json_object_get(memory, "used_bytes")).chars,
                  reply_size(json_object_get(memory, limit_key)).chars);
}

static struct phrase outcomes_of(const json_t *jobs, int decimals)
{
    if (!json_is_number(json_object_get(jobs, "submitted")))
        return phrase("-");
    return phrase("%.*f submitted, %.*f done, %.*f failed, %.*f cancelled", decimals,
                  reply_number(jobs, "submitted"), decimals, reply_number(jobs, "done"), decimals,
                  reply_number(jobs, "failed"), decimals, reply_number(jobs, "cancelled"));
}

static struct phrase rates_of(const json_t *sample)
{
    return outcomes_of(json_object_get(sample, "jobs_per_s"), 1);
}

static struct phrase queue_of(const json_t *sample)
{
    const json_t *jobs = stats_of(sample, "jobs");
    return phrase("%.0f running, %.0f queued", reply_number(jobs, "running"),
                  reply_number(jobs, "queued"));
}

void view_line(FILE *file, const json_t *sample)
{
    const json_t *error = json_object_get(sample, "error");
    if (error)
        terminal_line(file, "%s  %s", time_of(sample).chars, reply_string(error, "detail"));
    else
        terminal_line(file, "%s  gpu %s  memory %s  jobs %s  jobs/s %s", time_of(sample).chars,
                      use_of(sample).chars,
                      memory_of(stats_of(sample, "memory"), "limit_bytes").chars,
                      queue_of(sample).chars, rates_of(sample).chars);
}

static void print_memory(FILE *file, const char *label, const json_t *memory, const char *limit_key)
{
    double share = reply_number(memory, "used_bytes") / reply_number(memory, limit_key);
    terminal_line(file, "%-7s %s %s", label, progress_bar(share).chars,
                  memory_of(memory, limit_key).chars);
}

static void add_jobs(struct table *table, const json_t *jobs)
{
    size_t index;
    const json_t *job;
    json_array_foreach (jobs, index, job) {
        const char *label = json_string_value(json_object_get(job, "label"));
        table_add(table, "%s", reply_string(job, "id"));
        table_add(table, "%s", reply_string(job, "state"));
        table_add(table, "%.0f%%", reply_number(job, "progress") * 100);
        table_add(table, "%.1f", reply_number(json_object_get(job, "timing"), "gpu_ms"));
        table_add(table, "%s", label ? label : "");
    }
}

static void print_jobs(FILE *file, const json_t *sample)
{
    static const char *const headings[] = {"ID", "STATE", "PROGRESS", "GPU MS", "LABEL"};
    fputc('\n', file);
    terminal_line(file,
                  "Jobs of the namespace %s:", reply_string(stats_of(sample, "namespace"), "name"));
    struct table table = table_with_headings("llrrl", headings);
    add_jobs(&table, json_object_get(sample, "running"));
    add_jobs(&table, json_object_get(sample, "queued"));
    table_finish(&table, file);
}

void view_page(FILE *file, const json_t *sample)
{
    const json_t *error = json_object_get(sample, "error");
    if (error) {
        fprintf(file, "%s  Waiting for the daemon\n\n", time_of(sample).chars);
        terminal_line(file, "%s", reply_string(error, "detail"));
        return;
    }
    terminal_line(file, "%s  %s", time_of(sample).chars, reply_string(sample, "device"));
    fprintf(file, "\nGPU     %s %s\n", progress_bar(reply_number(sample, "gpu_use")).chars,
            use_of(sample).chars);
    print_memory(file, "Memory", stats_of(sample, "memory"), "limit_bytes");
    if (json_object_get(stats_of(sample, "namespace"), "quota_bytes"))
        print_memory(file, "Quota", stats_of(sample, "namespace"), "quota_bytes");
    fprintf(file, "Queue   %s\n", queue_of(sample).chars);
    fprintf(file, "Jobs/s  %s\n", rates_of(sample).chars);
    fprintf(file, "In all  %s\n", outcomes_of(stats_of(sample, "jobs"), 0).chars);
    print_jobs(file, sample);
}
