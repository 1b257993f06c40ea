/* Writes a case of a report, in the form that the daemon's suites give theirs. */
#include "cli/bench/case.h"

#include <math.h>
#include <string.h>

#include "cli/core/reply.h"
#include "cli/io/need.h"
#include "proto/json/json.h"

static void add_ns(struct samples *samples, uint64_t ns)
{
    if ((samples->count & (samples->count - 1)) == 0) { /* Zero, or a power of two. */
        uint64_t *grown = reallocarray(samples->ns, 2 * samples->count + 1, sizeof *grown);
        need_memory(grown != NULL);
        samples->ns = grown;
    }
    samples->ns[samples->count++] = ns;
}

void samples_add(struct samples *samples, double ms)
{
    add_ns(samples, (uint64_t)fmin(fmax(ms * 1e6, 0), 0x1p62));
}

void samples_move(struct samples *to, struct samples *from)
{
    for (size_t i = 0; i < from->count; i++)
        add_ns(to, from->ns[i]);
    samples_free(from);
}

void samples_free(struct samples *samples)
{
    free(samples->ns);
    *samples = (struct samples){0};
}

static void set(json_t *entry, const char *key, json_t *value)
{
    need_memory(json_object_set_new(entry, key, value) == 0);
}

json_t *case_begin(struct run *run, const char *category, const char *variant,
                   const struct array_type *type, size_t inputs)
{
    static const char *const stages[] = {"compute_ms",  "wall_ms",  "upload_ms",
                                         "download_ms", "total_ms", "cpu_ms"};
    static const char *const figures[] = {"compile_ms", "warmup_ms", "gflops", "gb_per_s"};

    json_t *shapes = json_array();
    for (size_t i = 0; i < inputs; i++)
        need_memory(
            json_array_append_new(shapes, json_tree_or_null(shape_text(&type->shape).chars)) == 0);
    json_t *entry = json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:o, s:i, s:b, s:[]}", "name", "",
                              "category", category, "detail", "", "variant", variant, "kernel", "",
                              "dtype", dtype_name(type->dtype), "input_shapes", shapes,
                              "iterations", 0, "verified", false, "notes");
    need_memory(json_array_append_new(json_object_get(run->report, "cases"), entry) == 0);
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        set(entry, stages[i], json_object());
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        case_set_real(entry, figures[i], 0);
    return entry;
}

void case_set_text(json_t *entry, const char *key, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    set(entry, key, json_vsprintf(format, list));
    va_end(list);
}

void case_set_count(json_t *entry, const char *key, uint64_t count)
{
    set(entry, key, json_integer((json_int_t)count));
}

void case_set_real(json_t *entry, const char *key, double real)
{
    set(entry, key, json_real(isfinite(real) ? real : 0));
}

struct bench_timing case_set_stage(json_t *entry, const char *key, struct samples *samples)
{
    struct bench_timing timing = timing_summarise(samples->ns, samples->count);
    size_t p99 = (samples->count * 99 - 1) / 100;
    set(entry, key,
        json_pack("{s:f, s:f, s:f, s:f, s:f}", "avg_ms", timing.avg_ms, "min_ms", timing.min_ms,
                  "max_ms", timing.max_ms, "p50_ms", timing.p50_ms, "p99_ms",
                  (double)samples->ns[p99] / 1e6));
    return timing;
}

void case_set_verified(json_t *entry, double max_error, double tolerance)
{
    set(entry, "verified", json_true());
    case_set_real(entry, "max_error", max_error);
    case_set_real(entry, "tolerance", tolerance);
}

void case_set_jobs(json_t *entry, uint64_t submitted, uint64_t executed)
{
    json_t *jobs = json_object();
    set(entry, "jobs", jobs);
    case_set_count(jobs, "submitted", submitted);
    case_set_count(jobs, "executed", executed);
    case_set_count(jobs, "failed", submitted - executed);
}

struct kernel_names kernel_names_of(const gpuserve_job *job)
{
    struct kernel_names names = {""};
    json_t *document = json_tree_or_null(gpuserve_job_json(job));
    size_t index;
    const json_t *kernel;
    json_array_foreach (json_object_get(document, "kernels"), index, kernel) {
        const char *name = json_string_value(kernel);
        size_t used = strlen(names.chars);
        if (name && used + strlen(name) + sizeof " + " <= sizeof names.chars)
            snprintf(names.chars + used, sizeof names.chars - used, "%s%s", used ? " + " : "",
                     name);
    }
    json_decref(document);
    return names;
}
