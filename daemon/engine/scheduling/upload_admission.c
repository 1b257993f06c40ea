/* Applies the rules of memory/memory_admission.h to uploads. */
#include "engine/scheduling/upload_admission.h"

static struct shortage shortage_of(const struct upload_claim *claim, uint64_t available)
{
    return (struct shortage){&claim->space->backlogs, claim->token, claim->sequence,
                             memory_shortfall(claim->bytes, available)};
}

static enum status await_quota(struct scheduler *scheduler, const struct upload_claim *claim,
                               struct error *err)
{
    const struct account *account = claim->account;
    const struct backlog *backlog = backlogs_find(&claim->space->backlogs, claim->token);
    uint64_t room = min_u64(pool_room(scheduler->memory), account_memory_left(account));
    if (backlog && !backlog_can_spare(backlog, claim->sequence, claim->bytes, room))
        return scheduler_await_memory(scheduler, claim->waiter);

    enum status status =
        account_check_memory(account, "this buffer", block_cost(claim->bytes), err);
    if (status == STATUS_OK)
        status = account_check_buffers(account, "this request", 1, claim->max_buffers, err);
    const struct shortage shortage = shortage_of(claim, account_memory_left(account));
    if (status != STATUS_OK && memory_admission_quota_may_ease(&scheduler->admission, &shortage))
        return scheduler_await_memory(scheduler, claim->waiter);
    return status;
}

enum status upload_admission_take(struct scheduler *scheduler, const struct upload_claim *claim,
                                  struct block *block, struct error *err)
{
    if (!claim->skip_quota)
        TRY(await_quota(scheduler, claim, err));
    enum status status = pool_take(scheduler->memory, claim->bytes, claim->waiter, block, err);
    const struct shortage shortage = shortage_of(claim, pool_room(scheduler->memory));
    if (status == STATUS_OUT_OF_MEMORY &&
        memory_admission_device_may_ease(&scheduler->admission, &shortage))
        return scheduler_await_memory(scheduler, claim->waiter);
    if (status == STATUS_OK)
        block_charge(block, claim->account, block_cost(claim->bytes));
    return status;
}
