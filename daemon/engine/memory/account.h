/* What each namespace holds of the things that all of them share, so that none can use one up.
 *
 * Each namespace that the token file names has an account, and all others have one between them.
 * Half of each limit is set aside for the accounts, in equal parts; the rest goes to whoever asks.
 * So with no token file there is one account, and it may have everything. For the loop thread. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/async/waiter.h"
#include "base/containers/table.h"
#include "proto/base/error.h"

enum resource {
    RESOURCE_RESULT_BYTES, /* These two are keepsakes, and make room for new ones. */
    RESOURCE_IDEMPOTENCY_KEYS,
    RESOURCE_QUEUE, /* More of these is refused. */
    RESOURCE_QUEUE_BYTES,
    RESOURCE_PIPELINES, /* Kernels that accepted jobs hold. */
    RESOURCE_HELD_BYTES,
    RESOURCE_KERNEL_BYTES,
    RESOURCE_CONNECTIONS,
    RESOURCE_BUFFERS, /* Blocks of the device's memory: versions, and running jobs' temporaries. */
    RESOURCE_COUNT,
};
enum { EVICTABLE_KINDS = RESOURCE_IDEMPOTENCY_KEYS + 1 };

/* The name of the account for all other namespaces. */
#define ACCOUNT_OF_THE_REST "*"

/* Embed one in a record that is kept for as long as there is room. */
struct evictable {
    TAILQ_ENTRY(evictable) link;
};

struct account {
    struct accounts *accounts;
    const char *name;
    bool open;                     /* A token leads to it, so its parts are set aside. */
    uint64_t used[RESOURCE_COUNT]; /* Whoever takes or gives back a resource counts it here. */
    TAILQ_HEAD(, evictable) evictables[EVICTABLE_KINDS]; /* Oldest first. */

    /* Bytes of the device's memory. Any thread may read these two. The quota is 0 for none. */
    _Atomic uint64_t quota, memory;
    struct wait_list refunds; /* Woken when it gives memory back. */
    SLIST_ENTRY(account) link;
};

struct accounts {
    SLIST_HEAD(, account) all;
    struct table by_name;
    size_t open_count;
    struct account *rest;
    struct account *own; /* For what the daemon does unasked. */
};

/* Accounts last as long as the set, since what they hold outlives a token. */
struct accounts *accounts_create(void);
/* Accepts NULL. */
void accounts_destroy(struct accounts *accounts);

/* Tokens are put in force by closing all accounts and opening one for each token. Of an account's
 * quotas, the lowest counts. */
void accounts_close_all(struct accounts *accounts);
struct account *accounts_open(struct accounts *accounts, const char *name, uint64_t quota);

struct account *accounts_find(const struct accounts *accounts, const char *namespace);

/* The most of a limit that the account may hold as things stand, */
uint64_t account_allowance(const struct account *account, enum resource resource, uint64_t limit);
/* and if no other held any. */
uint64_t account_ceiling(const struct account *account, uint64_t limit);
bool account_has_room(const struct account *account, enum resource resource, uint64_t amount,
                      uint64_t limit);
/* What messages call those amounts: "the limit", or "this namespace's share". */
const char *account_limit_name(const struct account *account);

void account_add_evictable(struct account *account, enum resource resource,
                           struct evictable *evictable, uint64_t amount);
void account_evict(struct account *account, enum resource resource, struct evictable *evictable,
                   uint64_t amount);
/* The one to forget first: the oldest of the account that holds the most. NULL if there is none. */
struct evictable *accounts_next_to_evict(const struct accounts *accounts, enum resource resource);

/* The bytes of memory that its quota has left; UINT64_MAX without one. From any thread. */
uint64_t account_memory_left(const struct account *account);
/* These two fail with STATUS_QUOTA_EXCEEDED, and `what` starts the message: "this job". This one,
 * for any thread, refuses what even an empty account could not give; */
MUST_USE enum status account_check_quota(const struct account *account, const char *what,
                                         uint64_t bytes, struct error *err);
/* and this one, what it cannot give now. */
MUST_USE enum status account_check_memory(const struct account *account, const char *what,
                                          uint64_t bytes, struct error *err);
/* The same for `count` more buffers, out of a limit on those of all accounts; 0 is no limit. */
MUST_USE enum status account_check_buffers(const struct account *account, const char *what,
                                           uint64_t count, uint64_t limit, struct error *err);
