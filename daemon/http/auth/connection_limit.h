/* Enforces --max-connections, in total and for each account. With tokens, the oldest connection
 * that has shown none loses its slot to a new one when all are taken. So nobody can fill the slots
 * without a token, and no namespace can take another's. For the loop thread. */
#pragma once

#include "http/auth/credentials.h"

struct token_rights {
    /* The account of the token's namespace, which outlives the token. */
    const struct account *home;
    bool writes, kernels;
};

/* A zeroed slot is not taken. */
struct connection_slot {
    bool taken;
    struct account *account;           /* NULL until the connection has shown a token. */
    struct digest token;               /* The latest token that it has shown. */
    struct token_rights rights;        /* What that token allowed at the time. */
    TAILQ_ENTRY(connection_slot) link; /* In `unauthenticated`. */
};

struct connection_limit {
    const struct credentials *credentials;
    uint64_t taken;
    TAILQ_HEAD(, connection_slot) unauthenticated; /* Oldest first. */
};

/* The struct must not move afterwards. */
void connection_limit_init(struct connection_limit *limits, const struct credentials *credentials);

/* Gives a new connection a slot, if it can. Returns the slot that it evicted for that, or NULL. */
struct connection_slot *connection_limit_add(struct connection_limit *limits,
                                             struct connection_slot *slot);
/* Accepts a slot that is not taken. */
void connection_limit_remove(struct connection_limit *limits, struct connection_slot *slot);

/* The first checks that a slot is taken, and the second counts it against a token's account. Both
 * fail with STATUS_UNAVAILABLE, after which the slot is not taken. */
MUST_USE enum status connection_limit_check(const struct connection_limit *limits,
                                            const struct connection_slot *slot, struct error *err);
MUST_USE enum status connection_limit_assign(struct connection_limit *limits,
                                             struct connection_slot *slot,
                                             const struct auth_token *token,
                                             struct account *account, struct error *err);

/* Whether the slot's token has left the file, moved to another namespace or lost a right. */
bool connection_limit_is_revoked(const struct connection_limit *limits,
                                 const struct connection_slot *slot);
