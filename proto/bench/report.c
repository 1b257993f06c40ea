/* Writes a benchmark's report as JSON. */
#include "proto/bench/report.h"

#include <math.h>

#include "proto/json/writer.h"

/* A rate is not finite if its time was too short for the clock to see. */
static void write_figure(struct text *out, const char *key, double figure)
{
    json_write_real(out, key, isfinite(figure) ? figure : 0);
}

/* A stage that the case does not have is written as {}. The daemon's suites give such a stage a
 * time of zero, but always report the stages that are `required`. */
static void write_stage(struct text *out, const struct bench_case *entry, const char *key,
                        const struct bench_timing *stage, bool required)
{
    json_write_object(out, key);
    if (entry->on_wire ? stage->samples > 0 : required || stage->max_ms > 0) {
        write_figure(out, "avg_ms", stage->avg_ms);
        write_figure(out, "min_ms", stage->min_ms);
        write_figure(out, "max_ms", stage->max_ms);
        write_figure(out, "p50_ms", stage->p50_ms);
        if (entry->on_wire)
            write_figure(out, "p99_ms", stage->p99_ms);
    }
    json_write_object_end(out);
}

static void write_optional_members(struct text *out, const struct bench_case *entry)
{
    for (size_t i = 0; i < entry->fields.count; i++) {
        const struct bench_field *field = &entry->fields.items[i];
        if (field->word)
            json_write_string(out, field->key, field->word);
        else if (field->stage)
            write_stage(out, entry, field->key, field->stage, true);
        else
            write_figure(out, field->key, field->figure);
    }
    if (entry->jobs.submitted == 0)
        return;
    json_write_object(out, "jobs");
    json_write_count(out, "submitted", entry->jobs.submitted);
    json_write_count(out, "executed", entry->jobs.executed);
    json_write_count(out, "failed", entry->jobs.submitted - entry->jobs.executed);
    json_write_object_end(out);
}

void bench_case_write(struct text *out, const struct bench_case *entry)
{
    json_write_string(out, "name", entry->name);
    json_write_string(out, "category", entry->category);
    json_write_string(out, "detail", entry->detail);
    json_write_string(out, "variant", entry->variant);
    json_write_string(out, "kernel", entry->kernel);
    json_write_string(out, "dtype", dtype_name(entry->dtype));
    json_write_array(out, "input_shapes");
    for (size_t i = 0; i < entry->input_shapes.count; i++)
        json_write_shape(out, NULL, &entry->input_shapes.items[i]);
    json_write_array_end(out);
    json_write_count(out, "iterations", entry->iterations);
    write_optional_members(out, entry);

    write_stage(out, entry, "compute_ms", &entry->compute_ms, true);
    write_stage(out, entry, "wall_ms", &entry->wall_ms, true);
    write_stage(out, entry, "upload_ms", &entry->upload_ms, false);
    write_stage(out, entry, "download_ms", &entry->download_ms, false);
    write_stage(out, entry, "total_ms", &entry->total_ms, true);
    write_stage(out, entry, "cpu_ms", &entry->cpu_ms, false);
    write_figure(out, "compile_ms", entry->compile_ms);
    write_figure(out, "warmup_ms", entry->warmup_ms);

    write_figure(out, "gflops", entry->gflops);
    write_figure(out, "gb_per_s", entry->gb_per_s);
    json_write_bool(out, "verified", entry->verified);
    write_figure(out, "max_error", entry->max_error);
    write_figure(out, "tolerance", entry->tolerance);
    json_write_strings(out, "notes", entry->notes.items, entry->notes.count);
}

void bench_report_write_start(struct text *out, const char *key, const char *suite,
                              const struct text *device, const char *version)
{
    out->failed |= device->failed;
    json_write_object(out, key);
    json_write_string(out, "suite", suite);
    json_write_raw(out, "device", device->chars, device->length);
    json_write_string(out, "version", version);
    json_write_array(out, "cases");
}

void bench_report_write_end(struct text *out, const struct bench_report *report)
{
    json_write_array_end(out);
    json_write_object(out, "cache");
    json_write_count(out, "hits", report->cache.hits);
    json_write_count(out, "misses", report->cache.misses);
    json_write_object_end(out);
    json_write_count(out, "other_jobs", report->other_jobs);
    json_write_strings(out, "notes", report->notes.items, report->notes.count);
    json_write_object_end(out);
}
