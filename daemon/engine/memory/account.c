/* Accounts, and the arithmetic of their shares. */
#include "engine/memory/account.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/numeric.h"

static struct account *add_account(struct accounts *accounts, const char *name)
{
    size_t length = strlen(name);
    struct account *account = alloc_zeroed(1, sizeof *account + length + 1);
    account->accounts = accounts;
    account->name = memcpy(account + 1, name, length + 1);
    for (size_t kind = 0; kind < EVICTABLE_KINDS; kind++)
        TAILQ_INIT(&account->evictables[kind]);
    TAILQ_INIT(&account->refunds);
    SLIST_INSERT_HEAD(&accounts->all, account, link);
    return account;
}

struct accounts *accounts_create(void)
{
    struct accounts *accounts = NEW(struct accounts);
    accounts->rest = add_account(accounts, ACCOUNT_OF_THE_REST);
    accounts->own = add_account(accounts, "(daemon)");
    return accounts;
}

void accounts_destroy(struct accounts *accounts)
{
    if (!accounts)
        return;
    for (struct account *account; (account = SLIST_FIRST(&accounts->all));) {
        SLIST_REMOVE_HEAD(&accounts->all, link);
        free(account);
    }
    table_free(&accounts->by_name);
    free(accounts);
}

void accounts_close_all(struct accounts *accounts)
{
    struct account *account = NULL;
    SLIST_FOREACH (account, &accounts->all, link) {
        account->open = false;
        account->quota = 0;
        wait_list_wake(&account->refunds);
    }
    accounts->open_count = 0;
}

static struct account *find_named(const struct accounts *accounts, const char *name)
{
    return accounts->by_name.count ? table_find(&accounts->by_name, name, strlen(name)) : NULL;
}

struct account *accounts_open(struct accounts *accounts, const char *name, uint64_t quota)
{
    struct account *account =
        strcmp(name, ACCOUNT_OF_THE_REST) ? find_named(accounts, name) : accounts->rest;
    if (!account) {
        account = add_account(accounts, name);
        table_insert(&accounts->by_name, account->name, strlen(name), account);
    }
    accounts->open_count += !account->open;
    account->open = true;
    if (quota && (!account->quota || quota < account->quota))
        account->quota = quota;
    return account;
}

struct account *accounts_find(const struct accounts *accounts, const char *namespace)
{
    struct account *account = find_named(accounts, namespace);
    return account && account->open ? account : accounts->rest;
}

static uint64_t reserved_share(const struct account *account, uint64_t limit)
{
    return account->open ? max_u64(limit / 2 / account->accounts->open_count, 1) : 0;
}

/* If `resource` is NULL, the other accounts are taken to hold nothing. */
static uint64_t left_by_others(const struct account *account, const enum resource *resource,
                               uint64_t limit)
{
    uint64_t left = limit;
    const struct account *other = NULL;
    SLIST_FOREACH (other, &account->accounts->all, link) {
        uint64_t theirs =
            max_u64(reserved_share(other, limit), resource ? other->used[*resource] : 0);
        left -= other == account ? 0 : min_u64(theirs, left);
    }
    return max_u64(left, reserved_share(account, limit));
}

uint64_t account_allowance(const struct account *account, enum resource resource, uint64_t limit)
{
    return left_by_others(account, &resource, limit);
}

uint64_t account_ceiling(const struct account *account, uint64_t limit)
{
    return left_by_others(account, NULL, limit);
}

bool account_has_room(const struct account *account, enum resource resource, uint64_t amount,
                      uint64_t limit)
{
    uint64_t wanted = account->used[resource] + amount;
    return wanted <= reserved_share(account, limit) ||
           wanted <= account_allowance(account, resource, limit);
}

const char *account_limit_name(const struct account *account)
{
    return account->accounts->open_count > 1 ? "this namespace's share" : "the limit";
}

void account_add_evictable(struct account *account, enum resource resource,
                           struct evictable *evictable, uint64_t amount)
{
    TAILQ_INSERT_TAIL(&account->evictables[resource], evictable, link);
    account->used[resource] += amount;
}

void account_evict(struct account *account, enum resource resource, struct evictable *evictable,
                   uint64_t amount)
{
    TAILQ_REMOVE(&account->evictables[resource], evictable, link);
    account->used[resource] -= amount;
}

struct evictable *accounts_next_to_evict(const struct accounts *accounts, enum resource resource)
{
    const struct account *largest = accounts->rest, *account = NULL;
    SLIST_FOREACH (account, &accounts->all, link)
        if (account->used[resource] > largest->used[resource])
            largest = account;
    return TAILQ_FIRST(&largest->evictables[resource]);
}

uint64_t account_memory_left(const struct account *account)
{
    uint64_t quota = account->quota;
    return quota ? quota - min_u64(account->memory, quota) : UINT64_MAX;
}

enum status account_check_quota(const struct account *account, const char *what, uint64_t bytes,
                                struct error *err)
{
    uint64_t quota = account->quota;
    if (!quota || bytes <= quota)
        return STATUS_OK;
    return error_set(err, STATUS_QUOTA_EXCEEDED,
                     "%s needs %s (%" PRIu64 " bytes), and the namespace's quota is %s (%" PRIu64
                     " bytes); split it into smaller parts, or ask for a larger quota",
                     what, size_text(bytes).chars, bytes, size_text(quota).chars, quota);
}

enum status account_check_memory(const struct account *account, const char *what, uint64_t bytes,
                                 struct error *err)
{
    if (bytes <= account_memory_left(account))
        return STATUS_OK;
    return error_set(err, STATUS_QUOTA_EXCEEDED,
                     "%s needs %s more, and the namespace holds %s of its quota of %s; delete some "
                     "buffers (one that is being replaced counts until it is), or ask for a larger "
                     "quota",
                     what, size_text(bytes).chars, size_text(account->memory).chars,
                     size_text(account->quota).chars);
}

enum status account_check_buffers(const struct account *account, const char *what, uint64_t count,
                                  uint64_t limit, struct error *err)
{
    if (count == 0 || limit == 0 || account_has_room(account, RESOURCE_BUFFERS, count, limit))
        return STATUS_OK;
    return error_set(err, STATUS_QUOTA_EXCEEDED,
                     "%s would make %" PRIu64 " buffers, and %s is %" PRIu64 "; delete some (one "
                     "that is being replaced counts until it is), keep small arrays as the rows "
                     "of one buffer, or raise --max-buffers",
                     what, account->used[RESOURCE_BUFFERS] + count, account_limit_name(account),
                     account_allowance(account, RESOURCE_BUFFERS, limit));
}
