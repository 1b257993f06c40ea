/* Runs an ordinary transpose job, under names that exist only while it is being accepted. */
#include "engine/transposition.h"

#include "engine/internal.h"

/* No client can name it. */
static const char private_namespace[] = "(transposition)";

static enum status start(struct transposition *transposition, struct engine *engine,
                         struct version *source, struct error *err)
{
    const struct op op = {.kind = OP_TRANSPOSE,
                          .x = &(struct operand){.kind = OPERAND_NAME, .name = "x"},
                          .out = "y"};
    const struct job_params params = {.namespace = private_namespace,
                                      .program = &(struct program){.ops = {&op, 1}},
                                      .unlisted = true};
    struct store *store = &engine->store;
    store_put(store, private_namespace, op.x->name, source);
    enum status status = job_submit(engine, &params, &transposition->job, err);
    struct version *result = store_find(store, private_namespace, op.out);
    if (result)
        transposition->result = version_hold(result);
    store_remove(store, private_namespace, op.x->name);
    store_remove(store, private_namespace, op.out);
    return status;
}

enum status transposition_run(struct transposition *transposition, struct engine *engine,
                              struct version **held, struct waiter *waiter, struct error *err)
{
    if (transposition->done || (*held)->type.shape.rank < 2)
        return STATUS_OK;
    if (!transposition->job)
        TRY(start(transposition, engine, *held, err));
    if (!job_await(transposition->job, waiter))
        return STATUS_PENDING;

    const struct job_status *status = job_status(transposition->job);
    if (status->state != JOB_DONE) {
        TRY(engine_check_ready(engine, err));
        *err = status->error;
        return err->status;
    }
    version_release(*held);
    *held = transposition->result;
    transposition->result = NULL;
    transposition->done = true;
    return STATUS_OK;
}

void transposition_free(struct transposition *transposition)
{
    if (transposition->job)
        job_cancel(transposition->job);
    job_release(transposition->job);
    version_release(transposition->result);
}
