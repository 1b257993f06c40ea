/* The stages of a trial. */
#include "bench/harness/bench_case.h"

#include <stdlib.h>

#include "bench/harness/buffer_io.h"
#include "bench/harness/measure.h"
#include "proto/text/text.h"

/* The part of a case's progress that its upload makes up. */
#define PROGRESS_UPLOADED 0.1

static size_t buffer_count(const struct trial *trial)
{
    size_t count = 0;
    while (count < TRIAL_MAX_BUFFERS && trial->buffers[count].name)
        count++;
    return count;
}

static enum status refuse_host_memory(uint64_t bytes, struct error *err)
{
    return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no %s for the reference",
                     size_text(bytes).chars);
}

static enum status upload_columns(struct run *run, struct trial *trial, struct trial_buffer *buffer,
                                  struct error *err)
{
    const struct input *input = &buffer->input;
    uint64_t count = shape_count(&input->type.shape);
    buffer->columns = calloc(count, sizeof(double));
    if (!buffer->columns)
        return refuse_host_memory(count * sizeof(double), err);
    for (uint64_t i = 0; i < count; i++)
        buffer->columns[i] = input_at(input, i);

    /* The first time may compile the kernel that transposes it. */
    uint64_t untimed_ns = 0;
    TRY(stream_upload_columns(run->proxy, buffer->name, &input->type, buffer->columns, &untimed_ns,
                              err));
    return stream_upload_columns(run->proxy, buffer->name, &input->type, buffer->columns,
                                 &trial->upload_ns, err);
}

static enum status upload(struct run *run, struct trial *trial, struct error *err)
{
    for (size_t i = 0; i < buffer_count(trial); i++) {
        struct trial_buffer *buffer = &trial->buffers[i];
        /* So a result that an earlier case left in pooled memory cannot pass. */
        buffer->input.seed = random_bits(run->report.cases.count, i);
        if (buffer->zeros)
            TRY(stream_zeros(run->proxy, buffer->name, &buffer->input.type, err));
        else if (trial->from_columns)
            TRY(upload_columns(run, trial, buffer, err));
        else
            TRY(stream_upload(run->proxy, buffer->name, &buffer->input, &trial->upload_ns, err));
    }
    run_progress(run, PROGRESS_UPLOADED);
    return STATUS_OK;
}

static enum status measure(struct run *run, struct trial *trial, struct error *err)
{
    const char *kernel = trial->entry.kernel;
    TRY(trial->measure ? trial->measure(run, trial, err)
                       : measure_program(run, &trial->program, &trial->entry, err));
    if (kernel)
        trial->entry.kernel = kernel;
    return STATUS_OK;
}

static enum status feed(void *context, const void *values, size_t count, struct error *err)
{
    return context ? comparison_feed(context, values, count, err) : STATUS_OK;
}

static enum status compare_result(struct run *run, struct trial *trial,
                                  const struct trial_result *result, struct error *err)
{
    struct stream_reading reading = {result->name, result->type, trial->from_columns, feed, NULL};
    uint64_t untimed_ns = 0;
    if (trial->from_columns) /* As for the upload. */
        TRY(stream_read(run->proxy, &reading, &untimed_ns, err));

    const struct shape *shape = &result->type.shape;
    uint64_t length = shape->rank == 0 ? 1 : shape->dims[trial->from_columns ? 0 : shape->rank - 1];
    struct comparison comparison = {.reference = result->reference,
                                    .context = trial,
                                    .line = calloc(length, sizeof *comparison.line),
                                    .line_length = length,
                                    .tolerance = trial->tolerance};
    if (!comparison.line)
        return refuse_host_memory(length * sizeof *comparison.line, err);
    reading.context = &comparison;
    enum status status = stream_read(run->proxy, &reading, &trial->download_ns, err);
    free(comparison.line);
    trial->cpu_ns += comparison.reference_ns;
    trial->entry.max_error = fmax(trial->entry.max_error, comparison.max_error);
    return status;
}

static enum status verify(struct run *run, struct trial *trial, struct error *err)
{
    if (trial->verify)
        return trial->verify(run, trial, err);
    for (size_t i = 0; i < TRIAL_MAX_RESULTS && trial->results[i].name; i++)
        TRY(compare_result(run, trial, &trial->results[i], err));
    trial->entry.verified = true;
    return STATUS_OK;
}

static enum status perform(struct run *run, struct trial *trial, struct error *err)
{
    static const struct {
        trial_stage *perform;
        const char *doing;
    } stages[] = {{upload, "uploading"}, {measure, "running"}, {verify, "verifying"}};

    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        struct error cause;
        enum status status = stages[i].perform(run, trial, &cause);
        if (status != STATUS_OK)
            return error_set(err, status, "case %s (%s) failed while %s: %s", trial->entry.name,
                             trial->entry.variant,
                             status == STATUS_COMPILE_ERROR ? "compiling" : stages[i].doing,
                             cause.detail);
    }
    return STATUS_OK;
}

static void list_input_shapes(struct run *run, struct trial *trial)
{
    for (size_t i = 0; i < buffer_count(trial); i++)
        if (!trial->buffers[i].zeros)
            *ARRAY_PUSH(&run->arena, &trial->entry.input_shapes) =
                trial->buffers[i].input.type.shape;
}

static void report(struct run *run, struct trial *trial)
{
    struct bench_case *entry = &trial->entry;
    if (entry->input_shapes.count == 0)
        list_input_shapes(run, trial);
    entry->download_ms = timing_once(trial->download_ns);
    entry->cpu_ms = timing_once(trial->cpu_ns);
    if (entry->total_ms.max_ms == 0) {
        entry->upload_ms = timing_once(trial->upload_ns);
        entry->total_ms =
            timing_add(entry->wall_ms, timing_once(trial->upload_ns + trial->download_ns));
    }
    entry->gflops = timing_giga_rate(entry->compute_ms, trial->flops);
    entry->gb_per_s = timing_giga_rate(entry->compute_ms, trial->bytes);
    entry->tolerance = trial->tolerance.relative;
    trial->reported = ARRAY_PUSH(&run->arena, &run->report.cases);
    *trial->reported = *entry;
}

void trial_sum_whole(struct trial *trial, struct op *op)
{
    static const struct tolerance tight = {.absolute = 1e-6, .relative = 1e-6};
    op->dtype = trial->entry.dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32;
    trial->results[0].type = (struct array_type){.dtype = op->dtype};
    trial->tolerance = op->dtype == DTYPE_F64 ? matmul_tolerance(DTYPE_F64, false) : tight;
}

enum status trial_run(struct run *run, struct trial *trial, struct error *err)
{
    proxy_set_deadline(run->proxy, run->deadline_ns);
    enum status status = perform(run, trial, err);
    stream_free_all(run->proxy);
    for (size_t i = 0; i < TRIAL_MAX_BUFFERS; i++)
        free(trial->buffers[i].columns);
    arena_free(&trial->arena);
    run->case_index++;

    if (status == STATUS_OK)
        report(run, trial);
    const struct bench_options *options = &run->options;
    if (status != STATUS_OUT_OF_MEMORY || options->size || options->m || options->job)
        return status;
    run_note(run, &run->report.notes, run_printf(run, "left out, since %s", err->detail));
    return STATUS_OK;
}
