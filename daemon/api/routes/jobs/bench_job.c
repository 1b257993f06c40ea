/* Reads and checks a benchmark's job and options, against what the request's token may do. */
#include "api/routes/jobs/bench_job.h"

#include <string.h>

#include "api/json/job_read.h"
#include "engine/kernels/pipeline_cache.h"

static enum status read_program(const char *json, uint64_t max_ops, struct bench_params *params,
                                struct error *err)
{
    struct json_document document;
    TRY(json_document_load(json, strlen(json), (struct json_limits){0}, &document, err));
    const struct reader reader = {.document = &document, .arena = &params->arena};
    struct job_request request;
    enum status status = job_read(&reader, document.root, max_ops, &request, err);
    json_document_free(&document);
    TRY(status);
    if (request.bench)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "a benchmark cannot time another; submit that one by itself");
    if (request.callee)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "a benchmark cannot time a call; give it the program's ops instead");
    params->program = request.program;
    return STATUS_OK;
}

/* The recursion is bounded by the limit on the depth of JSON. */
static bool brings_source(const struct ops *ops) // NOLINT(misc-no-recursion)
{
    for (size_t i = 0; i < ops->count; i++) {
        const struct op *op = &ops->items[i];
        if ((op->kind == OP_RUN && op->run.source) ||
            (op->kind == OP_REPEAT && brings_source(op->repeat.ops)))
            return true;
    }
    return false;
}

enum status bench_create_host_job(const struct request *request,
                                  const struct bench_options *options, uint64_t memory_limit,
                                  struct host_job **out, struct error *err)
{
    struct bench_params params = {
        .options = options,
        .engine = request->engine,
        .memory_limit = min_u64(memory_limit, account_memory_left(request->grant.account)),
        .namespace = request->namespace};
    enum status status = STATUS_OK;
    if (options->job)
        status = field_within(read_program(options->job, request->settings->max_ops, &params, err),
                              "job", err);
    if (status == STATUS_OK && !request->grant.kernels && brings_source(&params.program.ops))
        status = field_within(kernel_refuse_source(err), "job", err);
    if (status == STATUS_OK)
        status = bench_create(&params, out, err);
    if (status == STATUS_OUT_OF_MEMORY && params.memory_limit < memory_limit)
        status = err->status = STATUS_QUOTA_EXCEEDED;
    if (status != STATUS_OK)
        arena_free(&params.arena);
    return status;
}
