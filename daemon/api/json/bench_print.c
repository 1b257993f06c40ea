/* A benchmark's report, as JSON. */
#include "api/json/bench.h"
#include "api/json/tuning_json.h"
#include "api/routes/status/device.h"
#include "proto/json/writer.h"

static void write_timing(struct text *out, const char *key, const struct bench_timing *timing)
{
    json_write_object(out, key);
    json_write_real(out, "avg_ms", timing->avg_ms);
    json_write_real(out, "min_ms", timing->min_ms);
    json_write_real(out, "max_ms", timing->max_ms);
    json_write_real(out, "p50_ms", timing->p50_ms);
    json_write_object_end(out);
}

/* A stage that a case does not have took no time, and is written as {}. */
static void write_stage(struct text *out, const char *key, const struct bench_timing *timing)
{
    if (timing->max_ms > 0) {
        write_timing(out, key, timing);
        return;
    }
    json_write_object(out, key);
    json_write_object_end(out);
}

static void write_field(struct text *out, const struct bench_field *field)
{
    if (field->word)
        json_write_string(out, field->key, field->word);
    else
        json_write_real(out, field->key, field->figure);
}

static void write_case(struct text *out, const struct bench_case *result)
{
    json_write_object(out, NULL);
    json_write_string(out, "name", result->name);
    json_write_string(out, "category", result->category);
    json_write_string(out, "detail", result->detail);
    json_write_string(out, "variant", result->variant);
    json_write_string(out, "kernel", result->kernel);
    json_write_string(out, "dtype", dtype_name(result->dtype));
    json_write_array(out, "input_shapes");
    for (size_t i = 0; i < result->input_shapes.count; i++)
        json_write_shape(out, NULL, &result->input_shapes.items[i]);
    json_write_array_end(out);
    json_write_count(out, "iterations", result->iterations);
    for (size_t i = 0; i < result->fields.count; i++)
        write_field(out, &result->fields.items[i]);

    write_timing(out, "compute_ms", &result->compute_ms);
    write_timing(out, "wall_ms", &result->wall_ms);
    write_stage(out, "upload_ms", &result->upload_ms);
    write_stage(out, "download_ms", &result->download_ms);
    write_timing(out, "total_ms", &result->total_ms);
    write_stage(out, "cpu_ms", &result->cpu_ms);
    json_write_real(out, "compile_ms", result->compile_ms);
    json_write_real(out, "warmup_ms", result->warmup_ms);

    json_write_real(out, "gflops", result->gflops);
    json_write_real(out, "gb_per_s", result->gb_per_s);
    json_write_bool(out, "verified", result->verified);
    json_write_real(out, "max_error", result->max_error);
    json_write_real(out, "tolerance", result->tolerance);
    if (result->tuning)
        tuning_write_selection(out, result->tuning);
    json_write_strings(out, "notes", result->notes.items, result->notes.count);
    json_write_object_end(out);
}

void bench_print_report(struct text *out, const struct bench_report *report,
                        const struct caps *caps)
{
    json_write_object(out, "report");
    json_write_string(out, "suite", report->suite);
    json_write_object(out, "device");
    device_write_identity(out, caps);
    json_write_object_end(out);
    json_write_string(out, "version", GPUSERVE_VERSION);

    json_write_object(out, "cache");
    json_write_count(out, "hits", report->cache.hits);
    json_write_count(out, "misses", report->cache.misses);
    json_write_object_end(out);
    json_write_count(out, "other_jobs", report->other_jobs);

    json_write_array(out, "cases");
    for (size_t i = 0; i < report->cases.count; i++)
        write_case(out, &report->cases.items[i]);
    json_write_array_end(out);
    json_write_strings(out, "notes", report->notes.items, report->notes.count);
    json_write_object_end(out);
}
