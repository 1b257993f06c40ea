/* A benchmark's report, as JSON. */
#include "api/json/bench.h"
#include "api/json/tuning_json.h"
#include "api/routes/status/device.h"
#include "proto/json/writer.h"

static void write_timing(struct text *out, const char *key, const struct bench_timing *timing)
{
    write_object(out, key);
    write_real(out, "avg_ms", timing->avg_ms);
    write_real(out, "min_ms", timing->min_ms);
    write_real(out, "max_ms", timing->max_ms);
    write_real(out, "p50_ms", timing->p50_ms);
    write_object_end(out);
}

/* A stage that a case does not have took no time, and is written as {}. */
static void write_stage(struct text *out, const char *key, const struct bench_timing *timing)
{
    if (timing->max_ms > 0) {
        write_timing(out, key, timing);
        return;
    }
    write_object(out, key);
    write_object_end(out);
}

static void write_field(struct text *out, const struct bench_field *field)
{
    if (field->word)
        write_string(out, field->key, field->word);
    else
        write_real(out, field->key, field->figure);
}

static void write_case(struct text *out, const struct bench_case *result)
{
    write_object(out, NULL);
    write_string(out, "name", result->name);
    write_string(out, "category", result->category);
    write_string(out, "detail", result->detail);
    write_string(out, "variant", result->variant);
    write_string(out, "kernel", result->kernel);
    write_string(out, "dtype", dtype_name(result->dtype));
    write_array(out, "input_shapes");
    for (size_t i = 0; i < result->input_shapes.count; i++)
        write_shape(out, NULL, &result->input_shapes.items[i]);
    write_array_end(out);
    write_count(out, "iterations", result->iterations);
    for (size_t i = 0; i < result->fields.count; i++)
        write_field(out, &result->fields.items[i]);

    write_timing(out, "compute_ms", &result->compute_ms);
    write_timing(out, "wall_ms", &result->wall_ms);
    write_stage(out, "upload_ms", &result->upload_ms);
    write_stage(out, "download_ms", &result->download_ms);
    write_timing(out, "total_ms", &result->total_ms);
    write_stage(out, "cpu_ms", &result->cpu_ms);
    write_real(out, "compile_ms", result->compile_ms);
    write_real(out, "warmup_ms", result->warmup_ms);

    write_real(out, "gflops", result->gflops);
    write_real(out, "gb_per_s", result->gb_per_s);
    write_bool(out, "verified", result->verified);
    write_real(out, "max_error", result->max_error);
    write_real(out, "tolerance", result->tolerance);
    if (result->tuning)
        tuning_write_selection(out, result->tuning);
    write_strings(out, "notes", result->notes.items, result->notes.count);
    write_object_end(out);
}

void bench_print_report(struct text *out, const struct bench_report *report,
                        const struct caps *caps)
{
    write_object(out, "report");
    write_string(out, "suite", report->suite);
    write_object(out, "device");
    device_write_identity(out, caps);
    write_object_end(out);
    write_string(out, "version", GPUSERVE_VERSION);

    write_object(out, "cache");
    write_count(out, "hits", report->cache.hits);
    write_count(out, "misses", report->cache.misses);
    write_object_end(out);
    write_count(out, "other_jobs", report->other_jobs);

    write_array(out, "cases");
    for (size_t i = 0; i < report->cases.count; i++)
        write_case(out, &report->cases.items[i]);
    write_array_end(out);
    write_strings(out, "notes", report->notes.items, report->notes.count);
    write_object_end(out);
}
