/* Runs an ordinary transpose job, on a random name that exists only while it is being accepted. */
#include "engine/requests/transpose_job.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/system/entropy.h"
#include "engine/internal.h"
#include "engine/submission/batch.h"

enum status transposition_submit(struct engine *engine, struct version *source,
                                 const char *namespace, const char *name,
                                 enum durability durability, struct job **out, struct error *err)
{
    char source_name[32];
    (void)snprintf(source_name, sizeof source_name, "source.%016" PRIx64, entropy_u64());
    const struct op op = {OP_TRANSPOSE, name,
                          .transpose.x =
                              &(struct operand){.kind = OPERAND_NAME, .name = source_name}};
    const struct job_params params = {
        .account = source->block.account,
        .program = &(struct program){.ops = {&op, 1}},
        .priority = INT32_MAX, /* A transfer does not queue behind jobs. */
        .durability = durability,
        .unlisted = true,
    };
    store_put(&engine->store, namespace, source_name, source);
    enum status status = batch_submit_one(engine, namespace, &params, out, err);
    store_remove(&engine->store, namespace, source_name);
    return status;
}

enum status transposition_await(struct job *job, struct waiter *waiter, struct error *err)
{
    if (!job_await(job, waiter))
        return STATUS_PENDING;
    if (job->status.state == JOB_DONE)
        return STATUS_OK;
    TRY(engine_check_ready(job->engine, err));
    *err = *job->status.error;
    return err->status;
}
