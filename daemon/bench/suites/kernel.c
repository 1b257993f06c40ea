/* The kernel suite: times a user's job. The job runs on copies of the buffers that it reads, so the
 * user's own buffers do not change. */
#include "bench/harness/bench_case.h"
#include "bench/harness/buffer_io.h"
#include "bench/harness/measure.h"
#include "bench/harness/option_checks.h"
#include "bench/harness/suite.h"
#include "engine/submission/batch.h"

/* The job, planned in its own namespace to see what it reads. */
struct dry_run {
    const char *namespace;
    struct job_params job;
    struct batch *batch;
    const struct plan *plan;
};

static enum status plan_job(const struct call *call)
{
    struct dry_run *dry_run = call->context;
    const struct batch_params params = {
        .namespace = dry_run->namespace, .jobs = &dry_run->job, .count = 1, .plan_only = true};
    if (!dry_run->batch)
        dry_run->batch = batch_create(engine_submitter(call->engine), &params);
    TRY(batch_prepare(dry_run->batch, call->waiter, call->err));
    dry_run->plan = batch_job_plan(dry_run->batch, 0);
    return STATUS_OK;
}

static enum status end_dry_run(const struct call *call)
{
    waiter_leave(call->waiter);
    batch_free(((struct dry_run *)call->context)->batch);
    return STATUS_OK;
}

static enum status copy_inputs(struct suite_run *run, struct case_spec *spec,
                               const struct plan *plan, struct error *err)
{
    for (size_t i = 0; i < plan->inputs.count; i++) {
        const struct plan_buffer *input = &plan->inputs.items[i];
        TRY(buffer_io_copy(run->client, run->namespace, input->name, err));
        *ARRAY_PUSH(&run->arena, &spec->entry.input_shapes) = input->type.shape;
        spec->bytes += (double)array_bytes(&input->type);
    }
    for (size_t i = 0; i < plan->outputs.count; i++)
        spec->bytes += (double)array_bytes(&plan->outputs.items[i].type);
    if (plan->inputs.count > 0)
        spec->entry.dtype = plan->inputs.items[0].type.dtype;
    return STATUS_OK;
}

static enum status measure_copy(struct suite_run *run, struct case_spec *spec, struct error *err)
{
    struct dry_run dry_run = {run->namespace, .job.program = &spec->program};
    uint64_t start_ns = clock_ns();
    enum status status = engine_client_call(run->client, plan_job, &dry_run, err);
    double compile_ms = ns_to_ms(clock_ns() - start_ns);
    if (status == STATUS_OK)
        status = copy_inputs(run, spec, dry_run.plan, err);
    engine_client_insist(run->client, end_dry_run, &dry_run);
    TRY(status);

    TRY(measure_program(run, &spec->program, &spec->entry, err));
    spec->entry.compile_ms += compile_ms;
    return STATUS_OK;
}

static enum status leave_unverified(struct suite_run *run, struct case_spec *spec,
                                    struct error *err)
{
    (void)err;
    RUN_NOTE(run, &spec->entry.notes, "not verified: there is no reference for a user's job");
    return STATUS_OK;
}

enum status kernel_suite_check(const struct suite_run *run, struct error *err)
{
    if (!run->options.job)
        return OPTION_ERROR("job", err, STATUS_BAD_REQUEST,
                            "the kernel suite needs the \"job\" that it is to time");
    if (run->options.dtype == DTYPE_NONE)
        return STATUS_OK;
    return OPTION_ERROR("dtype", err, STATUS_INVALID_ARGUMENT,
                        "the kernel suite's job has dtypes of its own: leave dtype out");
}

enum status kernel_suite_run(struct suite_run *run, struct error *err)
{
    struct case_spec spec = {
        .entry = {.name = "kernel",
                  .category = "kernel",
                  .variant = "user",
                  .detail = "the job that was given",
                  .dtype = DTYPE_F32},
        .program = run->program,
        .measure = measure_copy,
        .verify = leave_unverified,
    };
    run->case_count = 1;
    run->kernel_namespace = run->namespace;
    return case_run(run, &spec, err);
}
