/* Checks a batch against its account's share of each of the queue's limits. */
#include "engine/submission/queue_limits.h"

#include <inttypes.h>

/* Each token's jobs can always hold this many kernels. */
enum { ASSURED_KERNELS = 128 };

static enum status refuse_bytes(uint64_t bytes, const char *limit_name, uint64_t limit,
                                struct error *err)
{
    return error_set(
        err, STATUS_TOO_LARGE,
        "queueing this takes at least %s of the host's memory, and %s is %s; send fewer "
        "ops at a time, or raise --max-queue-bytes",
        size_text(bytes).chars, limit_name, size_text(limit).chars);
}

enum status queue_limits_check_request_bytes(const struct settings *settings, uint64_t bytes,
                                             struct error *err)
{
    uint64_t limit = settings->max_queue_bytes;
    return bytes > limit ? refuse_bytes(bytes, "the limit", limit, err) : STATUS_OK;
}

static enum status check_places(const struct account *account, uint64_t count, uint64_t limit,
                                struct error *err)
{
    if (account_has_room(account, RESOURCE_QUEUE, count, limit))
        return STATUS_OK;
    if (count > account_ceiling(account, limit))
        return error_set(err, STATUS_TOO_LARGE,
                         "the batch has %" PRIu64 " jobs, and %s for the queue is %" PRIu64 "; "
                         "split it, or raise --max-queue",
                         count, account_limit_name(account), account_ceiling(account, limit));
    return error_set(err, STATUS_QUEUE_FULL,
                     "%" PRIu64 " jobs are waiting, and %" PRIu64 " more would pass %s of %" PRIu64
                     "; try again when some have run, or raise --max-queue",
                     account->used[RESOURCE_QUEUE], count, account_limit_name(account),
                     account_allowance(account, RESOURCE_QUEUE, limit));
}

static enum status check_bytes(const struct account *account, uint64_t bytes, uint64_t limit,
                               struct error *err)
{
    if (account_has_room(account, RESOURCE_QUEUE_BYTES, bytes, limit))
        return STATUS_OK;
    if (bytes > account_ceiling(account, limit))
        return refuse_bytes(bytes, account_limit_name(account), account_ceiling(account, limit),
                            err);
    return error_set(err, STATUS_QUEUE_FULL,
                     "accepted jobs hold %s of the host's memory, and %s more would pass %s of %s; "
                     "try again when some have run, or raise --max-queue-bytes",
                     size_text(account->used[RESOURCE_QUEUE_BYTES]).chars, size_text(bytes).chars,
                     account_limit_name(account),
                     size_text(account_allowance(account, RESOURCE_QUEUE_BYTES, limit)).chars);
}

/* Counts the distinct kernels that the batch needs and that no accepted job holds. */
static size_t count_new_kernels(const struct pipeline_cache *kernels,
                                const struct queue_demand *demand)
{
    struct table seen = {0};
    for (size_t i = 0; i < demand->count; i++) {
        const struct shared_plan *shared = execution_plan(demand->executions[i]);
        for (size_t k = 0; shared && k < shared->plan.kernels.count; k++) {
            const struct plan_kernel *kernel = &shared->plan.kernels.items[k];
            struct hashed_key key = shared->kernel_keys[k];
            if (kernel_is_paid_for(kernels, kernel, key))
                continue;
            if (kernel->built)
                key = table_hash((const void *)&kernel->built, sizeof(struct kernel *));
            if (!table_find_hashed(&seen, key))
                table_insert(&seen, key.bytes, key.size, demand->executions[i]);
        }
    }
    size_t count = seen.count;
    table_free(&seen);
    return count;
}

/* A token whose jobs hold few kernels may pass the limit, so that no token can shut out another. */
static bool may_pass_limit(const struct job_origin *origin, uint64_t count, uint64_t limit)
{
    const struct backlog *backlog =
        backlogs_find(&origin->space->backlogs, origin->principal.ids[LEVEL_TOKEN]);
    return count + (backlog ? backlog->kernels : 0) <= ASSURED_KERNELS &&
           origin->account->used[RESOURCE_PIPELINES] < 2 * limit;
}

/* One request may have half of the limit. */
static enum status check_kernels(const struct pipeline_cache *kernels,
                                 const struct queue_demand *demand, struct error *err)
{
    const struct account *account = demand->origin->account;
    uint64_t limit = pipeline_cache_max_held(kernels), count = 0;
    for (size_t i = 0; i < demand->count; i++)
        if (demand->executions[i])
            count += execution_plan(demand->executions[i])->plan.kernels.count;
    if (count > limit / 2 || !account_has_room(account, RESOURCE_PIPELINES, count, limit))
        count = count_new_kernels(kernels, demand);

    if (count > limit / 2)
        return error_set(err, STATUS_TOO_LARGE,
                         "this request needs %" PRIu64 " different kernels, and on this device one "
                         "may have %" PRIu64 "; split it, or use fewer different expressions",
                         count, limit / 2);
    if (count > 0 && !account_has_room(account, RESOURCE_PIPELINES, count, limit) &&
        !may_pass_limit(demand->origin, count, limit))
        return error_set(err, STATUS_QUEUE_FULL,
                         "accepted jobs hold %" PRIu64 " different kernels, and %" PRIu64 " more "
                         "would pass %s of %" PRIu64 "; try again when some have run",
                         account->used[RESOURCE_PIPELINES], count, account_limit_name(account),
                         account_allowance(account, RESOURCE_PIPELINES, limit));
    return STATUS_OK;
}

enum status queue_limits_check(const struct settings *settings,
                               const struct pipeline_cache *kernels,
                               const struct queue_demand *demand, struct error *err)
{
    const struct account *account = demand->origin->account;
    TRY(check_places(account, demand->count, settings->max_queue, err));
    TRY(check_bytes(account, demand->host_bytes, settings->max_queue_bytes, err));
    return check_kernels(kernels, demand, err);
}
