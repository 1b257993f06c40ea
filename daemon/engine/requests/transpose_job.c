/* Submits an ordinary transpose job that is bound directly to its source version. */
#include "engine/requests/transpose_job.h"

#include <string.h>

#include "engine/jobs/job_table.h"

enum status transpose_job_submit(const struct submitter *submitter,
                                 const struct transpose_params *params, struct job **out,
                                 struct error *err)
{
    const char *name = params->name ? params->name : "transpose";
    /* The program needs a name for its input, and any but the output's will do. */
    struct job_bindings bindings = {.input_name = strcmp(name, "a") == 0 ? "b" : "a",
                                    .input = *params->version,
                                    .unnamed_output = !params->name};
    const struct operand source = {.kind = OPERAND_NAME, .name = bindings.input_name};
    const struct op op = {OP_TRANSPOSE, name, .transpose.x = &source};
    const struct job_params job = {
        .program = &(struct program){.ops = {&op, 1}},
        .bindings = &bindings,
        .priority = INT32_MAX, /* A transfer does not queue behind jobs. */
        .durability = params->durability,
        .unlisted = true,
    };
    const struct batch_params batch = {.namespace = params->namespace,
                                       .jobs = &job,
                                       .count = 1,
                                       .account = bindings.input->block.account};
    TRY(batch_submit(submitter, &batch, out, err));
    if (bindings.unnamed_output) {
        version_release(*params->version);
        *params->version = bindings.output;
    }
    return STATUS_OK;
}

enum status transpose_job_await(struct job *job, struct waiter *waiter, struct error *err)
{
    if (!job_await(job, waiter))
        return STATUS_PENDING;
    if (job->status.state == JOB_DONE)
        return STATUS_OK;
    TRY(health_check_ready(job->table->health, err));
    *err = *job->status.error;
    return err->status;
}
