/* Counts connections, in total and by account. */
#include "http/auth/connection_limit.h"

#include <inttypes.h>

void connection_limit_init(struct connection_limit *limits, const struct credentials *credentials)
{
    *limits = (struct connection_limit){.credentials = credentials};
    TAILQ_INIT(&limits->unauthenticated);
}

struct connection_slot *connection_limit_add(struct connection_limit *limits,
                                             struct connection_slot *slot)
{
    const struct settings *settings = limits->credentials->settings;
    struct connection_slot *evicted = NULL;
    if (limits->taken >= settings->max_connections) {
        evicted = settings->token_file ? TAILQ_FIRST(&limits->unauthenticated) : NULL;
        if (!evicted)
            return NULL;
        connection_limit_remove(limits, evicted);
    }
    slot->taken = true;
    limits->taken++;
    TAILQ_INSERT_TAIL(&limits->unauthenticated, slot, link);
    return evicted;
}

void connection_limit_remove(struct connection_limit *limits, struct connection_slot *slot)
{
    if (slot->account)
        slot->account->used[RESOURCE_CONNECTIONS]--;
    else if (slot->taken)
        TAILQ_REMOVE(&limits->unauthenticated, slot, link);
    limits->taken -= slot->taken;
    *slot = (struct connection_slot){0};
}

enum status connection_limit_check(const struct connection_limit *limits,
                                   const struct connection_slot *slot, struct error *err)
{
    if (slot->taken)
        return STATUS_OK;
    return error_set(err, STATUS_UNAVAILABLE,
                     "all %" PRIu64 " connections are in use; close some, or raise "
                     "--max-connections",
                     limits->credentials->settings->max_connections);
}

static struct token_rights rights_of(const struct connection_limit *limits,
                                     const struct auth_token *token)
{
    return (struct token_rights){.home =
                                     accounts_find(limits->credentials->accounts, token->namespace),
                                 .writes = !token->readonly,
                                 .kernels = token->kernels};
}

enum status connection_limit_assign(struct connection_limit *limits, struct connection_slot *slot,
                                    const struct auth_token *token, struct account *account,
                                    struct error *err)
{
    uint64_t limit = limits->credentials->settings->max_connections;
    bool had_slot = slot->account == account;
    connection_limit_remove(limits, slot);
    if (!had_slot && !account_has_room(account, RESOURCE_CONNECTIONS, 1, limit))
        return error_set(err, STATUS_UNAVAILABLE,
                         "%" PRIu64 " connections are open, which is %s; close some, or raise "
                         "--max-connections",
                         account->used[RESOURCE_CONNECTIONS], account_limit_name(account));
    *slot = (struct connection_slot){.taken = true,
                                     .account = account,
                                     .token = token->digest,
                                     .rights = rights_of(limits, token)};
    account->used[RESOURCE_CONNECTIONS]++;
    limits->taken++;
    return STATUS_OK;
}

bool connection_limit_is_revoked(const struct connection_limit *limits,
                                 const struct connection_slot *slot)
{
    if (!slot->account)
        return false;
    const struct auth_token *token = tokens_find(&limits->credentials->tokens, &slot->token);
    if (!token)
        return true;
    const struct token_rights before = slot->rights, now = rights_of(limits, token);
    return now.home != before.home || (before.writes && !now.writes) ||
           (before.kernels && !now.kernels);
}
