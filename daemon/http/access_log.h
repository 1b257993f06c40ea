/* A request's line in the log. */
#pragma once

#include "api/core/api.h"
#include "http/connection.h"

struct access_log_entry;

/* Whether every request is logged. If not, only those that end in a fault of ours are. */
bool access_log_is_kept(const struct settings *settings);

/* Its id is `offered_id` if that is a plain word, and otherwise random. Strings are copied. */
struct access_log_entry *access_log_begin(const struct connection *connection, const char *method,
                                          const char *offered_id);
const char *access_log_id(const struct access_log_entry *entry);

/* The token may be NULL. */
void access_log_note_grant(struct access_log_entry *entry, const struct grant *grant,
                           const struct token *token);
void access_log_note_reply(struct access_log_entry *entry, const struct reply *reply);

/* Writes the line, and frees the entry. Accepts NULL. */
void access_log_end(struct access_log_entry *entry, const struct settings *settings,
                    bool completed);
