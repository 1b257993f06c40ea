/* Hands batch_replan to the request's worker. */
#include "api/routes/jobs/replan.h"

static enum status replan(void *context, struct error *err)
{
    (void)err;
    batch_replan(context);
    return STATUS_OK;
}

enum status replan_on_worker(struct request *request, struct batch *batch, uint64_t work_bytes,
                             struct error *err)
{
    TRY(parse_budget_reserve(request, work_bytes));
    request_forget_work(request);
    return request_work(request, replan, batch, true, err);
}
