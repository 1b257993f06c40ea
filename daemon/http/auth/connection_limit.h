/* Which connections count against --max-connections, and on whose account. With tokens, one that
 * has shown none is a stranger, and gives up its seat to a newcomer when all are taken: so nobody
 * can fill the seats without a token, and no namespace can take another's. For the loop thread. */
#pragma once

#include "http/auth/credentials.h"

struct rights {
    const struct account *home; /* That of a token's namespace, which outlasts the token. */
    bool writes, kernels;
};

/* A zeroed one is no seat. */
struct connection_slot {
    bool taken;
    struct account *account;           /* NULL for a stranger. */
    struct digest token;               /* The latest that it has shown, if it has an account, */
    struct rights rights;              /* and what that allowed then. */
    TAILQ_ENTRY(connection_slot) link; /* Among the strangers. */
};

struct connection_limit {
    const struct credentials *credentials;
    uint64_t taken;
    TAILQ_HEAD(, connection_slot) unauthenticated; /* Oldest first. */
};

/* The seating must not move afterwards. */
void connection_limit_init(struct connection_limit *connection_limit,
                           const struct credentials *credentials);

/* Gives a new connection a seat, if there is one. Returns the stranger that lost it, or NULL. */
struct connection_slot *connection_limit_add(struct connection_limit *connection_limit,
                                             struct connection_slot *slot);
/* Accepts what is no seat. */
void connection_limit_remove(struct connection_limit *connection_limit,
                             struct connection_slot *slot);

/* These two fail with STATUS_UNAVAILABLE, and leave it no seat. */
MUST_USE enum status connection_limit_check(const struct connection_limit *connection_limit,
                                            const struct connection_slot *slot, struct error *err);
MUST_USE enum status connection_limit_assign(struct connection_limit *connection_limit,
                                             struct connection_slot *slot,
                                             const struct token *token, struct account *account,
                                             struct error *err);

/* Whether its token has gone from the file, moved to another namespace or lost a right. */
bool connection_limit_is_revoked(const struct connection_limit *connection_limit,
                                 const struct connection_slot *slot);
