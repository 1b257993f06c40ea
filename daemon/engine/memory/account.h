/* Accounts count each namespace's use of shared resources, so that none can use one up.
 *
 * Each namespace that the token file names has an account, and all others share one. Half of each
 * limit is reserved for the accounts in equal parts, and the rest goes to whoever asks. So with no
 * token file there is one account, which may have everything. For the loop thread. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/async/waiter.h"
#include "base/containers/table.h"
#include "proto/base/error.h"

enum resource {
    RESOURCE_RESULT_BYTES, /* Old ones of these two are evicted to make room. */
    RESOURCE_IDEMPOTENCY_KEYS,
    RESOURCE_QUEUE, /* From here on, requests over the limit are refused. */
    RESOURCE_QUEUE_BYTES,
    RESOURCE_PIPELINES, /* Kernels that accepted jobs hold. */
    RESOURCE_HELD_BYTES,
    RESOURCE_ITEM_BYTES, /* Named kernels and programs. */
    RESOURCE_CONNECTIONS,
    RESOURCE_BUFFERS, /* Blocks of the device's memory: versions, and running jobs' temporaries. */
    RESOURCE_COUNT,
};
enum { EVICTABLE_KINDS = RESOURCE_IDEMPOTENCY_KEYS + 1 };

/* The name of the account for all other namespaces. */
#define ACCOUNT_OF_THE_REST "*"

/* Embed one in a record that may be evicted to make room. */
struct evictable {
    TAILQ_ENTRY(evictable) link;
};

struct account {
    struct accounts *accounts;
    const char *name;
    bool open;                     /* A token refers to it, so its shares are reserved. */
    uint64_t used[RESOURCE_COUNT]; /* Whoever takes or gives back a resource counts it here. */
    TAILQ_HEAD(, evictable) evictables[EVICTABLE_KINDS]; /* Oldest first. */

    /* Bytes of the device's memory. Any thread may read these two. The quota is 0 for none. */
    _Atomic uint64_t quota, memory;
    struct wait_list refunds; /* Woken when the account gives memory back. */
    SLIST_ENTRY(account) link;
};

struct accounts {
    SLIST_HEAD(, account) all;
    struct table by_name;
    size_t open_count;
    struct account *rest;
    struct account *own; /* Pays for the daemon's own work. */
};

/* Accounts last as long as the set, since what they hold outlives a token. */
struct accounts *accounts_create(void);
/* Accepts NULL. */
void accounts_destroy(struct accounts *accounts);

/* To apply a token file, close all accounts and then open one for each token. If tokens give an
 * account several quotas, the lowest applies. */
void accounts_close_all(struct accounts *accounts);
struct account *accounts_open(struct accounts *accounts, const char *name, uint64_t quota);

struct account *accounts_find(const struct accounts *accounts, const char *namespace);

/* The most of a limit that the account may hold, given what the others hold now. */
uint64_t account_allowance(const struct account *account, enum resource resource, uint64_t limit);
/* The most that it could hold if the others held nothing. */
uint64_t account_ceiling(const struct account *account, uint64_t limit);
bool account_has_room(const struct account *account, enum resource resource, uint64_t amount,
                      uint64_t limit);
/* What messages call those amounts: "the limit", or "this namespace's share". */
const char *account_limit_name(const struct account *account);

void account_add_evictable(struct account *account, enum resource resource,
                           struct evictable *evictable, uint64_t amount);
void account_evict(struct account *account, enum resource resource, struct evictable *evictable,
                   uint64_t amount);
/* Returns the oldest record of the account that holds the most, or NULL if there is none. */
struct evictable *accounts_next_to_evict(const struct accounts *accounts, enum resource resource);

/* The bytes of memory that its quota has left; UINT64_MAX without one. From any thread. */
uint64_t account_memory_left(const struct account *account);
/* For any thread. Fails with STATUS_QUOTA_EXCEEDED if even an empty account could not hold this
 * much. `what` starts the message, as in "this job". */
MUST_USE enum status account_check_quota(const struct account *account, const char *what,
                                         uint64_t bytes, struct error *err);
/* Likewise, if the account cannot hold this much more now. */
MUST_USE enum status account_check_memory(const struct account *account, const char *what,
                                          uint64_t bytes, struct error *err);
/* Likewise for `count` more buffers. The limit covers all accounts, and 0 means none. */
MUST_USE enum status account_check_buffers(const struct account *account, const char *what,
                                           uint64_t count, uint64_t limit, struct error *err);
