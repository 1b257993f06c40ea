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

PRINTF_LIKE(2, 3) static const char *keep(struct access_log_entry *entry, const char *format, ...)
{
    char text[sizeof(struct error)];
    va_list args;
    va_start(args, format);
    text_format(text, sizeof text, format, args);
    va_end(args);
    return arena_string(&entry->arena, text);
}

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
                    ? keep(entry, "%s", offered_id)
                    : keep(entry, "%016" PRIx64, entropy_u64());
    entry->peer = keep(entry, "%s", address_host(connection_peer(connection)).chars);
    entry->method = keep(entry, "%s", method);
    entry->path = keep(entry, "%.*s", (int)strcspn(connection->target, "?"), connection->target);
    return entry;
}

const char *access_log_id(const struct access_log_entry *entry)
{
    return entry->id;
}

void access_log_note_grant(struct access_log_entry *entry, const struct grant *grant,
                           const struct auth_token *token)
{
    entry->namespace = grant->namespace ? keep(entry, "%s", grant->namespace) : NULL;
    entry->token_line = token ? keep(entry, "%u", token->line) : NULL;
}

void access_log_note_reply(struct access_log_entry *entry, const struct reply *reply)
{
    entry->status = keep(entry, "%u", reply->status);
    if (reply->problem) {
        entry->detail = keep(entry, "%s", reply->problem->detail);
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
        {"ms", keep(entry, "%.3f", ns_to_ms(clock_ns() - entry->began_ns)), true},
        {"detail", entry->detail, false},
    };
    log_event(entry->is_fault ? LOG_ERROR : level_of(settings),
              completed ? "request" : "request cut short", fields, COUNT_OF(fields));
    arena_free(&entry->arena);
    free(entry);
}
