/* One run of a suite that gpuctl drives itself. */
#include "cli/bench/run.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/core/reply.h"
#include "cli/io/need.h"
#include "proto/json/json.h"
#include "proto/json/writer.h"

enum {
    QUICK_DIVISOR = 5,
    CASE_MS = 500,
    FEWEST_ITERATIONS = 3,
};

static enum outcome (*const runners[SUITE_COUNT])(struct wire_run *run) = {
#define WIRE_SUITE(name, summary) [SUITE_##name] = name##_suite_run,
#include "proto/tables/suites.def"
};

/* The report names the device by the members of /v1/device that hold a single value. */
static void start_report(struct wire_run *run, const char *suite)
{
    struct text device = {0};
    const char *key;
    const json_t *value;
    json_write_object(&device, NULL);
    json_object_foreach (run->device, key, value) {
        if (!json_is_object(value) && !json_is_array(value) && strcmp(key, "version") != 0)
            json_write_tree(&device, key, value);
    }
    json_write_object_end(&device);
    bench_report_write_start(&run->json, NULL, suite, &device,
                             reply_string(run->device, "version"));
    text_free(&device);
}

struct counts {
    json_int_t hits, misses, ended, running;
};

static json_int_t count_at(const json_t *stats, const char *group, const char *key)
{
    return json_integer_value(json_object_get(json_object_get(stats, group), key));
}

static enum outcome read_counts(const struct cli *cli, struct counts *out)
{
    json_t *stats;
    STEP(reply_get(cli, "/v1/stats", &stats));
    out->hits = count_at(stats, "cache", "hits") + count_at(stats, "cache", "disk_hits");
    out->misses = count_at(stats, "cache", "misses");
    out->ended = count_at(stats, "jobs", "done") + count_at(stats, "jobs", "failed");
    out->running = count_at(stats, "jobs", "running");
    json_decref(stats);
    return OUTCOME_DONE;
}

static void end_report(struct wire_run *run, const struct counts *before,
                       const struct counts *after)
{
    run->report.cache.hits = (uint64_t)(after->hits - before->hits);
    run->report.cache.misses = (uint64_t)(after->misses - before->misses);
    json_int_t others = after->ended - before->ended + after->running - (json_int_t)run->own_jobs;
    if (others > 0) {
        run->report.other_jobs = (uint64_t)others;
        run_note(run, "other jobs shared the device during %s: %lld", run->options.suite, others);
    }
    bench_report_write_end(&run->json, &run->report);
}

static enum outcome perform(struct wire_run *run, enum suite_id suite)
{
    struct counts before = {0}, after = {0};
    STEP(reply_get(run->cli, "/v1/device", &run->device));
    STEP(read_counts(run->cli, &before));
    start_report(run, suites[suite].name);

    double max_secs = run->options.max_secs;
    run->end_ms = max_secs > 0 ? clock_ms() + max_secs * 1000 : (double)INFINITY;
    STEP(runners[suite](run));

    STEP(read_counts(run->cli, &after));
    end_report(run, &before, &after);
    return OUTCOME_DONE;
}

bool run_takes_dtype(enum dtype dtype)
{
    return dtype == DTYPE_NONE || dtype == DTYPE_F32 || dtype == DTYPE_F16;
}

enum outcome run_suite(struct cli *cli, enum suite_id suite, const struct bench_options *given,
                       json_t **report)
{
    struct error err;
    if (suite_check_options(suite, given, &err) != STATUS_OK)
        return args_misused(&cli->args, "%s", err.detail);
    struct wire_run run = {.cli = cli, .options = *given};
    run.options.dtype = given->dtype == DTYPE_NONE ? DTYPE_F32 : given->dtype;
    if (!run_takes_dtype(given->dtype))
        return args_misused(&cli->args, "the %s suite takes dtype f32 or f16, not %s",
                            suites[suite].name, dtype_name(given->dtype));

    enum outcome outcome = perform(&run, suite);
    progress_clear(&cli->bar);
    for (size_t i = 0; i < BUFFER_COUNT; i++)
        scratch_free(cli, &run.buffers[i]);
    *report = outcome == OUTCOME_DONE ? json_tree_or_null(run.json.chars) : NULL;
    need_memory(*report || outcome != OUTCOME_DONE);
    for (size_t i = 0; i < run.report.notes.count; i++)
        free((char *)run.report.notes.items[i]);
    free(run.report.notes.items);
    text_free(&run.json);
    json_decref(run.device);
    return outcome;
}

void run_add_case(struct wire_run *run, struct bench_case entry, const struct array_type *type,
                  size_t inputs)
{
    struct shape shapes[] = {type->shape, type->shape};
    entry.input_shapes.items = shapes;
    entry.input_shapes.count = inputs;
    entry.dtype = type->dtype;
    entry.on_wire = entry.verified = true;
    json_write_object(&run->json, NULL);
    bench_case_write(&run->json, &entry);
    json_write_object_end(&run->json);
    run->report.cases.count++;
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

void run_note(struct wire_run *run, const char *format, ...)
{
    struct bench_notes *notes = &run->report.notes;
    const char **items = reallocarray(notes->items, notes->count + 1, sizeof *items);
    need_memory(items != NULL);
    notes->items = items;
    va_list list;
    va_start(list, format);
    items[notes->count++] = need_vformat(format, list);
    va_end(list);
}

bool run_goes_on(struct wire_run *run)
{
    if (clock_ms() < run->end_ms)
        return true;
    if (run->end_ms > 0)
        run_note(run, "max_secs ended the run after %g s, before every case had run",
                 run->options.max_secs);
    run->end_ms = 0; /* The note is made once. */
    return false;
}

double run_budget_ms(const struct wire_run *run, double full_ms)
{
    return run->options.quick ? full_ms / QUICK_DIVISOR : full_ms;
}

bool run_wants_more(const struct wire_run *run, uint64_t done, double start_ms)
{
    double now_ms = clock_ms();
    if (done > 0 && now_ms >= run->end_ms)
        return false;
    if (run->options.iters)
        return done < run->options.iters;
    return done < FEWEST_ITERATIONS || now_ms - start_ms < run_budget_ms(run, CASE_MS);
}

void run_show_progress(struct wire_run *run, double share)
{
    double done = (double)run->report.cases.count;
    progress_show(&run->cli->bar, (done + share) / (double)run->case_count, "running");
}

uint64_t run_limit(const struct wire_run *run, const char *key)
{
    return (uint64_t)json_integer_value(
        json_object_get(json_object_get(run->device, "limits"), key));
}

static uint64_t room_for_each(const struct wire_run *run, unsigned count)
{
    uint64_t share = run_limit(run, "memory_limit") / count;
    uint64_t largest = run_limit(run, "max_buffer_bytes");
    return share < largest ? share : largest;
}

bool run_fits(const struct wire_run *run, uint64_t side, unsigned count)
{
    return side <= room_for_each(run, count) / dtype_size(run->options.dtype) / side;
}

enum outcome run_check_fit(const struct wire_run *run, uint64_t side, unsigned count)
{
    if (run_fits(run, side, count))
        return OUTCOME_DONE;
    return cli_fail(run->cli, GPUSERVE_ERROR_OUT_OF_MEMORY,
                    "the suite needs %u matrices of %" PRIu64 "x%" PRIu64
                    " %s, and the daemon has room for %s each: use a smaller size",
                    count, side, side, dtype_name(run->options.dtype),
                    size_text(room_for_each(run, count)).chars);
}

struct host_array run_make_array(struct wire_run *run, uint64_t rows, uint64_t columns)
{
    struct input input = {{run->options.dtype, {2, {rows, columns}}}, random_bits(0, run->seeds++)};
    struct host_array array = {input, malloc(array_bytes(&input.type))};
    need_memory(array.data != NULL);
    input_fill(&input, 0, rows * columns, array.data);
    return array;
}

const char *run_buffer(struct wire_run *run, enum run_buffer buffer)
{
    struct scratch *scratch = &run->buffers[buffer];
    if (scratch->state == SCRATCH_UNUSED) {
        scratch_name(scratch);
        scratch->state = SCRATCH_ASKED_FOR;
    }
    return scratch->name;
}

/* Borrows the type. */
static gpuserve_put_params put_params(const struct array_type *type)
{
    return (gpuserve_put_params){
        .struct_size = sizeof(gpuserve_put_params),
        .dtype = gpuserve_dtype_from_name(dtype_name(type->dtype)),
        .rank = type->shape.rank,
        .shape = type->shape.dims,
        .ttl_ms = BUFFER_TTL_SECONDS * 1000,
    };
}

enum outcome run_upload(struct wire_run *run, enum run_buffer buffer,
                        const struct host_array *array)
{
    const struct array_type *type = &array->input.type;
    gpuserve_put_params params = put_params(type);
    return cli_check(run->cli, gpuserve_buffer_put(run->cli->client, run_buffer(run, buffer),
                                                   array->data, array_bytes(type), &params));
}

enum outcome run_put_zeros(struct wire_run *run, enum run_buffer buffer,
                           const struct array_type *type)
{
    gpuserve_put_params params = put_params(type);
    return cli_check(run->cli,
                     gpuserve_buffer_put_zeros(run->cli->client, run_buffer(run, buffer), &params));
}

enum outcome run_download(struct wire_run *run, enum run_buffer buffer,
                          const struct array_type *type, gpuserve_tensor **out)
{
    const struct cli *cli = run->cli;
    STEP(cli_check(cli, gpuserve_buffer_get(cli->client, run_buffer(run, buffer), NULL, out)));
    if (gpuserve_tensor_bytes(*out) == array_bytes(type))
        return OUTCOME_DONE;
    return cli_fail(cli, GPUSERVE_ERROR_INTERNAL, "the result has %zu bytes, and is not %s %s",
                    gpuserve_tensor_bytes(*out), dtype_name(type->dtype),
                    shape_text(&type->shape).chars);
}
