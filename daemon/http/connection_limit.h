/* Which connections count against --max-connections, and on whose account. With tokens, one that
 * has shown none is a stranger, and gives up its seat to a newcomer when all are taken: so nobody
 * can fill the seats without a token, and no namespace can take another's. For the loop thread. */
#pragma once

#include "http/credentials.h"

struct rights {
    const struct account *home; /* That of a token's namespace, which outlasts the token. */
    bool writes, kernels;
};

/* A zeroed one is no seat. */
struct seat {
    bool taken;
    struct account *account; /* NULL for a stranger. */
    struct digest token;     /* The latest that it has shown, if it has an account, */
    struct rights rights;    /* and what that allowed then. */
    TAILQ_ENTRY(seat) link;  /* Among the strangers. */
};

struct seating {
    const struct keyring *keyring;
    uint64_t taken;
    TAILQ_HEAD(, seat) strangers; /* Oldest first. */
};

/* The seating must not move afterwards. */
void seating_init(struct seating *seating, const struct keyring *keyring);

/* Gives a new connection a seat, if there is one. Returns the stranger that lost it, or NULL. */
struct seat *seating_add(struct seating *seating, struct seat *seat);
/* Accepts what is no seat. */
void seating_remove(struct seating *seating, struct seat *seat);

/* These two fail with STATUS_UNAVAILABLE, and leave it no seat. */
MUST_USE enum status seating_check(const struct seating *seating, const struct seat *seat,
                                   struct error *err);
MUST_USE enum status seating_assign(struct seating *seating, struct seat *seat,
                                    const struct token *token, struct account *account,
                                    struct error *err);

/* Whether its token has gone from the file, moved to another namespace or lost a right. */
bool seating_is_revoked(const struct seating *seating, const struct seat *seat);
