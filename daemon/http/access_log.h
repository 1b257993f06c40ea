/* The access log, which has one line for each request. */
#pragma once

#include "api/core/api.h"
#include "http/connection.h"

struct access_log_entry;

/* Whether every request is logged. If not, only those that end in an internal error are. */
bool access_log_is_enabled(const struct settings *settings);

/* The request's id is `offered_id` if that is a valid name, or else random. Strings are copied. */
struct access_log_entry *access_log_begin(const struct connection *connection, const char *method,
                                          const char *offered_id);
const char *access_log_id(const struct access_log_entry *entry);

/* The token may be NULL. */
void access_log_note_grant(struct access_log_entry *entry, const struct grant *grant,
                           const struct auth_token *token);
void access_log_note_reply(struct access_log_entry *entry, const struct reply *reply);

/* Writes the line, and frees the entry. Accepts NULL. */
void access_log_end(struct access_log_entry *entry, const struct settings *settings,
                    bool completed);
