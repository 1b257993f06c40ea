/* The stages of a case: upload, measure, verify and report. */
#include "bench/harness/bench_case.h"

#include <stdlib.h>

#include "bench/harness/buffer_io.h"
#include "bench/harness/measure.h"
#include "proto/text/text.h"

/* The part of a case's progress that its upload makes up. */
#define PROGRESS_UPLOADED 0.1

static size_t buffer_count(const struct case_spec *spec)
{
    size_t count = 0;
    while (count < CASE_MAX_BUFFERS && spec->buffers[count].name)
        count++;
    return count;
}

static enum status refuse_host_memory(uint64_t bytes, struct error *err)
{
    return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no %s for the reference",
                     size_text(bytes).chars);
}

static enum status prepare_columns(struct suite_run *run, struct bench_buffer *buffer,
                                   struct error *err)
{
    const struct input *input = &buffer->input;
    uint64_t count = shape_count(&input->type.shape);
    buffer->columns = calloc(count, sizeof(double));
    if (!buffer->columns)
        return refuse_host_memory(count * sizeof(double), err);
    for (uint64_t i = 0; i < count; i++)
        buffer->columns[i] = input_at(input, i);

    /* The first upload is not timed, since it may compile the kernel that transposes. */
    return buffer_io_upload(run->client, buffer, NULL, err);
}

static enum status upload(struct suite_run *run, struct case_spec *spec, struct error *err)
{
    for (size_t i = 0; i < buffer_count(spec); i++) {
        struct bench_buffer *buffer = &spec->buffers[i];
        /* Seeds differ, so that a result which an earlier case left in pooled memory cannot
         * pass. */
        buffer->input.seed = random_bits(run->report.cases.count, i);
        if (spec->from_columns && !buffer->zeros)
            TRY(prepare_columns(run, buffer, err));
        TRY(buffer_io_upload(run->client, buffer, buffer->zeros ? NULL : &spec->upload_ns, err));
    }
    run_progress(run, PROGRESS_UPLOADED);
    return STATUS_OK;
}

static enum status measure(struct suite_run *run, struct case_spec *spec, struct error *err)
{
    const char *kernel = spec->entry.kernel;
    TRY(spec->measure ? spec->measure(run, spec, err)
                      : measure_program(run, &spec->program, &spec->entry, err));
    if (kernel)
        spec->entry.kernel = kernel;
    return STATUS_OK;
}

static enum status feed(void *context, const void *values, size_t count, struct error *err)
{
    return context ? result_check_feed(context, values, count, err) : STATUS_OK;
}

static enum status compare_result(struct suite_run *run, struct case_spec *spec,
                                  const struct case_result *result, struct error *err)
{
    struct buffer_io_reading reading = {result->name, result->type, spec->from_columns, feed, NULL};
    if (spec->from_columns) /* The first read is not timed, as for the upload. */
        TRY(buffer_io_read(run->client, &reading, NULL, err));

    const struct shape *shape = &result->type.shape;
    uint64_t length = shape->rank == 0 ? 1 : shape->dims[spec->from_columns ? 0 : shape->rank - 1];
    struct result_check check = {.reference = result->reference,
                                 .context = spec,
                                 .line = calloc(length, sizeof *check.line),
                                 .line_length = length,
                                 .tolerance = spec->tolerance};
    if (!check.line)
        return refuse_host_memory(length * sizeof *check.line, err);
    reading.context = &check;
    enum status status = buffer_io_read(run->client, &reading, &spec->download_ns, err);
    free(check.line);
    spec->cpu_ns += check.reference_ns;
    spec->entry.max_error = fmax(spec->entry.max_error, check.max_error);
    return status;
}

static enum status verify(struct suite_run *run, struct case_spec *spec, struct error *err)
{
    if (spec->verify)
        return spec->verify(run, spec, err);
    for (size_t i = 0; i < CASE_MAX_RESULTS && spec->results[i].name; i++)
        TRY(compare_result(run, spec, &spec->results[i], err));
    spec->entry.verified = true;
    return STATUS_OK;
}

static enum status perform(struct suite_run *run, struct case_spec *spec, struct error *err)
{
    static const struct {
        case_stage *perform;
        const char *doing;
    } stages[] = {{upload, "uploading"}, {measure, "running"}, {verify, "verifying"}};

    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        struct error cause;
        enum status status = stages[i].perform(run, spec, &cause);
        if (status != STATUS_OK)
            return error_set(err, status, "case %s (%s) failed while %s: %s", spec->entry.name,
                             spec->entry.variant,
                             status == STATUS_COMPILE_ERROR ? "compiling" : stages[i].doing,
                             cause.detail);
    }
    return STATUS_OK;
}

static void list_input_shapes(struct suite_run *run, struct case_spec *spec)
{
    for (size_t i = 0; i < buffer_count(spec); i++)
        if (!spec->buffers[i].zeros)
            *ARRAY_PUSH(&run->arena, &spec->entry.input_shapes) = spec->buffers[i].input.type.shape;
}

static void report(struct suite_run *run, struct case_spec *spec)
{
    struct bench_case *entry = &spec->entry;
    if (entry->input_shapes.count == 0)
        list_input_shapes(run, spec);
    entry->download_ms = timing_once(spec->download_ns);
    entry->cpu_ms = timing_once(spec->cpu_ns);
    if (entry->total_ms.max_ms == 0) {
        entry->upload_ms = timing_once(spec->upload_ns);
        entry->total_ms =
            timing_add(entry->wall_ms, timing_once(spec->upload_ns + spec->download_ns));
    }
    entry->gflops = timing_giga_rate(entry->compute_ms, spec->flops);
    entry->gb_per_s = timing_giga_rate(entry->compute_ms, spec->bytes);
    entry->tolerance = spec->tolerance.relative;
    spec->reported = ARRAY_PUSH(&run->arena, &run->report.cases);
    *spec->reported = *entry;
}

void case_sum_whole(struct case_spec *spec, struct op *op)
{
    static const struct tolerance tight = {.absolute = 1e-6, .relative = 1e-6};
    op->reduce.dtype = spec->entry.dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32;
    spec->results[0].type = (struct array_type){.dtype = op->reduce.dtype};
    spec->tolerance = op->reduce.dtype == DTYPE_F64 ? matmul_tolerance(DTYPE_F64, false) : tight;
}

enum status case_run(struct suite_run *run, struct case_spec *spec, struct error *err)
{
    engine_client_set_deadline(run->client, run->deadline_ns);
    enum status status = perform(run, spec, err);
    buffer_io_free_all(run->client);
    for (size_t i = 0; i < CASE_MAX_BUFFERS; i++)
        free(spec->buffers[i].columns);
    arena_free(&spec->arena);
    run->case_index++;

    if (status == STATUS_OK)
        report(run, spec);
    const struct bench_options *options = &run->options;
    if (status != STATUS_OUT_OF_MEMORY || options->size || options->m || options->job)
        return status;
    RUN_NOTE(run, &run->report.notes, "left out, since %s", err->detail);
    return STATUS_OK;
}
