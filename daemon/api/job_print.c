/* A job's document. */
#include "api/job_print.h"

#include "api/bench.h"
#include "api/writer.h"
#include "base/clock.h"
#include "proto/tensor_json.h"

static const char *const state_names[] = {
    [JOB_QUEUED] = "queued", [JOB_RUNNING] = "running",     [JOB_DONE] = "done",
    [JOB_FAILED] = "failed", [JOB_CANCELLED] = "cancelled",
};

static enum tensor_encoding encoding(const struct job_status *status)
{
    return status->base64 ? TENSOR_ENCODING_BASE64 : TENSOR_ENCODING_JSON;
}

static size_t output_count(const struct job_status *status)
{
    return status->state == JOB_DONE ? status->output_count : 0;
}

uint64_t job_print_elements(const struct job_status *status)
{
    uint64_t count = 0;
    for (size_t i = 0; i < output_count(status); i++)
        count += tensor_json_count(&status->outputs[i].tensor.type.shape, encoding(status));
    return count;
}

static void write_outputs(struct text *out, const struct job_status *status)
{
    write_object(out, "outputs");
    for (size_t i = 0; i < output_count(status); i++) {
        write_key(out, status->outputs[i].name);
        tensor_json_write(out, &status->outputs[i].tensor, encoding(status));
    }
    write_object_end(out);
}

static void write_error(struct text *out, const struct error *error)
{
    write_object(out, "error");
    write_string(out, "code", status_code(error->status));
    write_string(out, "detail", error->detail);
    if (error->pointer[0])
        write_string(out, "pointer", error->pointer);
    write_object_end(out);
}

static void write_timing(struct text *out, const struct job_status *status)
{
    write_object(out, "timing");
    write_real(out, "queue_ms", ns_to_ms(status->queue_ns));
    write_real(out, "compile_ms", ns_to_ms(status->compile_ns));
    write_real(out, "gpu_ms", ns_to_ms(status->gpu_ns));
    write_real(out, "total_ms", ns_to_ms(status->total_ns));
    write_object_end(out);
}

void job_print(struct text *out, const struct job_view *view)
{
    const struct job_status *status = view->status;
    write_object(out, NULL);
    write_string(out, "id", status->id);
    write_string(out, "state", state_names[status->state]);
    if (status->label)
        write_string(out, "label", status->label);
    write_outputs(out, status);
    if (status->state == JOB_FAILED || status->state == JOB_CANCELLED)
        write_error(out, &status->error);
    write_real(out, "progress", view->progress);
    write_count(out, "dispatches", status->dispatches);
    if (status->repeats)
        write_count(out, "iterations", status->iterations);
    write_strings(out, "kernels", status->kernels, status->kernel_count);
    write_timing(out, status);
    if (status->state == JOB_DONE && status->routine)
        bench_print_report(out, bench_report(status->routine), view->caps);
    write_object_end(out);
}
