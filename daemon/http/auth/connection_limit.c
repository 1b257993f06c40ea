/* Counts seats, in all and by account. */
#include "http/auth/connection_limit.h"

#include <inttypes.h>

void connection_limit_init(struct connection_limit *connection_limit,
                           const struct credentials *credentials)
{
    *connection_limit = (struct connection_limit){.credentials = credentials};
    TAILQ_INIT(&connection_limit->unauthenticated);
}

struct connection_slot *connection_limit_add(struct connection_limit *connection_limit,
                                             struct connection_slot *slot)
{
    const struct settings *settings = connection_limit->credentials->settings;
    struct connection_slot *loser = NULL;
    if (connection_limit->taken >= settings->max_connections) {
        loser = settings->token_file ? TAILQ_FIRST(&connection_limit->unauthenticated) : NULL;
        if (!loser)
            return NULL;
        connection_limit_remove(connection_limit, loser);
    }
    slot->taken = true;
    connection_limit->taken++;
    TAILQ_INSERT_TAIL(&connection_limit->unauthenticated, slot, link);
    return loser;
}

void connection_limit_remove(struct connection_limit *connection_limit,
                             struct connection_slot *slot)
{
    if (slot->account)
        slot->account->used[RESOURCE_CONNECTIONS]--;
    else if (slot->taken)
        TAILQ_REMOVE(&connection_limit->unauthenticated, slot, link);
    connection_limit->taken -= slot->taken;
    *slot = (struct connection_slot){0};
}

enum status connection_limit_check(const struct connection_limit *connection_limit,
                                   const struct connection_slot *slot, struct error *err)
{
    if (slot->taken)
        return STATUS_OK;
    return error_set(err, STATUS_UNAVAILABLE,
                     "all %" PRIu64 " connections are in use; close some, or raise "
                     "--max-connections",
                     connection_limit->credentials->settings->max_connections);
}

static struct rights rights_of(const struct connection_limit *connection_limit,
                               const struct token *token)
{
    return (struct rights){
        .home = accounts_find(connection_limit->credentials->accounts, token->namespace),
        .writes = !token->readonly,
        .kernels = token->kernels};
}

enum status connection_limit_assign(struct connection_limit *connection_limit,
                                    struct connection_slot *slot, const struct token *token,
                                    struct account *account, struct error *err)
{
    uint64_t limit = connection_limit->credentials->settings->max_connections;
    bool had_slot = slot->account == account;
    connection_limit_remove(connection_limit, slot);
    if (!had_slot && !account_has_room(account, RESOURCE_CONNECTIONS, 1, limit))
        return error_set(err, STATUS_UNAVAILABLE,
                         "%" PRIu64 " connections are open, which is %s; close some, or raise "
                         "--max-connections",
                         account->used[RESOURCE_CONNECTIONS], account_limit_name(account));
    *slot = (struct connection_slot){.taken = true,
                                     .account = account,
                                     .token = token->digest,
                                     .rights = rights_of(connection_limit, token)};
    account->used[RESOURCE_CONNECTIONS]++;
    connection_limit->taken++;
    return STATUS_OK;
}

bool connection_limit_is_revoked(const struct connection_limit *connection_limit,
                                 const struct connection_slot *slot)
{
    if (!slot->account)
        return false;
    const struct token *token = tokens_find(&connection_limit->credentials->tokens, &slot->token);
    if (!token)
        return true;
    const struct rights before = slot->rights, now = rights_of(connection_limit, token);
    return now.home != before.home || (before.writes && !now.writes) ||
           (before.kernels && !now.kernels);
}
