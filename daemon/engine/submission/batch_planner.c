/* Makes an execution for each job of a batch, and checks what the request as a whole may do. */
#include "engine/submission/batch_planner.h"

#include <assert.h>
#include <inttypes.h>

#include "engine/submission/queue_limits.h"
#include "proto/formats/tensor_json.h"

uint64_t batch_planner_job_bytes(const struct batch_planner *planner, size_t index)
{
    const struct execution *execution = planner->executions[index];
    return job_host_bytes(&planner->params->jobs[index]) +
           (execution ? execution_host_bytes(execution) : 0);
}

static enum status check_totals(const struct batch_planner *planner, struct error *err)
{
    TRY(queue_limits_check_request_bytes(planner->env->settings, planner->host_bytes, err));
    if (planner->returned_elements > planner->params->max_returned_elements)
        return error_set(err, STATUS_TOO_LARGE,
                         "the batch returns %" PRIu64 " elements up to this job, and a reply may "
                         "have %" PRIu64
                         "; write results to buffers and read those with format=npy",
                         planner->returned_elements, planner->params->max_returned_elements);
    return STATUS_OK;
}

static enum status check_readonly(const struct plan *plan, struct error *err)
{
    bool writes = plan->outputs.count > 0;
    if (!writes && plan->frees.count == 0)
        return STATUS_OK;
    return error_set(err, STATUS_FORBIDDEN,
                     "the token is readonly, and this job %s the buffer \"%s\"; write only "
                     "temporaries, whose names start with _, and list them in \"return\"",
                     writes ? "writes" : "frees",
                     writes ? plan->outputs.items[0].name : plan->frees.items[0]);
}

static enum status plan_program(struct batch_planner *planner, const struct tuning *tuning,
                                uint64_t tuning_edition, struct error *err)
{
    const struct batch_params *batch = planner->params;
    const struct job_params *job = &batch->jobs[planner->planned];
    struct execution **execution = &planner->executions[planner->planned];
    if (job->bindings)
        store_overlay_bind(&planner->overlay, job->bindings->input_name,
                           &job->bindings->input->type);
    struct plan_request request = {
        .planner = job->planner ? job->planner : plan_build,
        .params = {.program = job->program,
                   .caps = planner->env->caps,
                   .tuning = tuning,
                   .lookup = store_overlay_look_up,
                   .context = &planner->overlay,
                   .find_kernel = user_kernel_set_find,
                   .kernels = &planner->user_kernels,
                   .max_returned_elements = batch->max_returned_elements,
                   .explain = batch->explain},
        .program_id = job->program_id,
        .tuning_edition = tuning_edition,
    };
    user_kernel_set_list_serials(&planner->user_kernels, &job->program->ops,
                                 &request.kernel_serials);
    enum status status =
        execution_create(planner->env, batch->account, job, &request, execution, err);
    text_free(&request.kernel_serials);
    TRY(status);

    const struct plan *plan = &execution_plan(*execution)->plan;
    if (batch->readonly && !batch->explain)
        TRY(check_readonly(plan, err));
    store_overlay_apply(&planner->overlay, plan);
    for (size_t i = 0; i < plan->returns.count; i++)
        planner->returned_elements += tensor_json_count(&plan->returns.items[i].type.shape);
    return STATUS_OK;
}

static enum status plan_jobs(struct batch_planner *planner, struct error *err)
{
    struct tuning tuning;
    uint64_t tuning_edition = tuning_holder_read(planner->tuning, &tuning);
    for (; planner->planned < planner->params->count; planner->planned++) {
        const struct job_params *job = &planner->params->jobs[planner->planned];
        assert(!job->program != !job->host_job);
        if (job->program)
            TRY(plan_program(planner, &tuning, tuning_edition, err));
        planner->host_bytes += batch_planner_job_bytes(planner, planner->planned);
        TRY(check_totals(planner, err));
    }
    return STATUS_OK;
}

void batch_planner_run(struct batch_planner *planner)
{
    batch_planner_discard(planner);
    planner->error.status = plan_jobs(planner, &planner->error);
}

void batch_planner_discard(struct batch_planner *planner)
{
    for (size_t i = 0; i < planner->params->count; i++) {
        execution_discard(planner->executions[i]);
        planner->executions[i] = NULL;
    }
    store_overlay_clear(&planner->overlay);
    planner->planned = planner->host_bytes = planner->returned_elements = 0;
}
