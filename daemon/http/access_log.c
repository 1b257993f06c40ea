/* Collects the fields of a request's log line. Headers and the query are never logged, since a
 * client may have put a secret in them. */
#include "http/access_log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/entropy.h"
#include "http/socket/address.h"
#include "proto/text/name.h"

struct access_log_entry {
    struct arena arena;
    uint64_t began_ns;
    bool is_fault;
    const char *id, *peer, *method, *path, *namespace, *token_line, *status, *detail;
};

static enum log_level level_of(const struct settings *settings)
{
    return settings->log_requests ? LOG_INFO : LOG_DEBUG;
}

bool access_log_is_enabled(const struct settings *settings)
{
    return log_enabled(level_of(settings));
}

struct access_log_entry *access_log_begin(const struct connection *connection, const char *method,
                                          const char *offered_id)
{
    struct access_log_entry *entry = NEW(struct access_log_entry);
    struct error unfit;
    entry->began_ns = clock_ns();
    entry->id = offered_id && name_check("id", offered_id, &unfit) == STATUS_OK
                    ? arena_string(&entry->arena, offered_id)
                    : arena_printf(&entry->arena, "%016" PRIx64, entropy_u64());
    entry->peer = arena_string(&entry->arena, address_host(connection_peer(connection)).chars);
    entry->method = arena_string(&entry->arena, method);
    entry->path = arena_printf(&entry->arena, "%.*s", (int)strcspn(connection->target, "?"),
                               connection->target);
    return entry;
}

const char *access_log_id(const struct access_log_entry *entry)
{
    return entry->id;
}

void access_log_note_grant(struct access_log_entry *entry, const struct grant *grant,
                           const struct auth_token *token)
{
    entry->namespace = grant->namespace ? arena_string(&entry->arena, grant->namespace) : NULL;
    entry->token_line = token ? arena_printf(&entry->arena, "%u", token->line) : NULL;
}

void access_log_note_reply(struct access_log_entry *entry, const struct reply *reply)
{
    entry->status = arena_printf(&entry->arena, "%u", reply->status);
    if (reply->problem) {
        entry->detail = arena_string(&entry->arena, reply->problem->detail);
        entry->is_fault = reply->problem->status == STATUS_INTERNAL;
    }
}

void access_log_end(struct access_log_entry *entry, const struct settings *settings, bool completed)
{
    if (!entry)
        return;
    const struct log_field fields[] = {
        {"id", entry->id, false},
        {"peer", entry->peer, false},
        {"token_line", entry->token_line, true},
        {"namespace", entry->namespace, false},
        {"method", entry->method, false},
        {"path", entry->path, false},
        {"status", entry->status, true},
        {"ms", arena_printf(&entry->arena, "%.3f", ns_to_ms(clock_ns() - entry->began_ns)), true},
        {"detail", entry->detail, false},
    };
    log_event(entry->is_fault ? LOG_ERROR : level_of(settings),
              completed ? "request" : "request cut short", fields, COUNT_OF(fields));
    arena_free(&entry->arena);
    free(entry);
}
