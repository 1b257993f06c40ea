/* Counts seats, in all and by account. */
#include "http/connection_limit.h"

#include <inttypes.h>

void seating_init(struct seating *seating, const struct keyring *keyring)
{
    *seating = (struct seating){.keyring = keyring};
    TAILQ_INIT(&seating->strangers);
}

struct seat *seating_add(struct seating *seating, struct seat *seat)
{
    const struct settings *settings = seating->keyring->settings;
    struct seat *loser = NULL;
    if (seating->taken >= settings->max_connections) {
        loser = settings->token_file ? TAILQ_FIRST(&seating->strangers) : NULL;
        if (!loser)
            return NULL;
        seating_remove(seating, loser);
    }
    seat->taken = true;
    seating->taken++;
    TAILQ_INSERT_TAIL(&seating->strangers, seat, link);
    return loser;
}

void seating_remove(struct seating *seating, struct seat *seat)
{
    if (seat->account)
        seat->account->used[RESOURCE_CONNECTIONS]--;
    else if (seat->taken)
        TAILQ_REMOVE(&seating->strangers, seat, link);
    seating->taken -= seat->taken;
    *seat = (struct seat){0};
}

enum status seating_check(const struct seating *seating, const struct seat *seat, struct error *err)
{
    if (seat->taken)
        return STATUS_OK;
    return error_set(err, STATUS_UNAVAILABLE,
                     "all %" PRIu64 " connections are in use; close some, or raise "
                     "--max-connections",
                     seating->keyring->settings->max_connections);
}

static struct rights rights_of(const struct seating *seating, const struct token *token)
{
    return (struct rights){.home = accounts_find(seating->keyring->accounts, token->namespace),
                           .writes = !token->readonly,
                           .kernels = token->kernels};
}

enum status seating_assign(struct seating *seating, struct seat *seat, const struct token *token,
                           struct account *account, struct error *err)
{
    uint64_t limit = seating->keyring->settings->max_connections;
    bool was_seated = seat->account == account;
    seating_remove(seating, seat);
    if (!was_seated && !account_has_room(account, RESOURCE_CONNECTIONS, 1, limit))
        return error_set(err, STATUS_UNAVAILABLE,
                         "%" PRIu64 " connections are open, which is %s; close some, or raise "
                         "--max-connections",
                         account->used[RESOURCE_CONNECTIONS], account_limit_name(account));
    *seat = (struct seat){.taken = true,
                          .account = account,
                          .token = token->digest,
                          .rights = rights_of(seating, token)};
    account->used[RESOURCE_CONNECTIONS]++;
    seating->taken++;
    return STATUS_OK;
}

bool seating_is_revoked(const struct seating *seating, const struct seat *seat)
{
    if (!seat->account)
        return false;
    const struct token *token = tokens_find(&seating->keyring->tokens, &seat->token);
    if (!token)
        return true;
    const struct rights before = seat->rights, now = rights_of(seating, token);
    return now.home != before.home || (before.writes && !now.writes) ||
           (before.kernels && !now.kernels);
}
