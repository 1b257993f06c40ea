/* A request's line in the log. */
#pragma once

#include "api/core/api.h"
#include "http/connection.h"

struct journal_entry;

/* Whether every request is logged. If not, only those that end in a fault of ours are. */
bool journal_is_kept(const struct settings *settings);

/* Its id is `offered_id` if that is a plain word, and otherwise random. Strings are copied. */
struct journal_entry *journal_begin(const struct connection *connection, const char *method,
                                    const char *offered_id);
const char *journal_id(const struct journal_entry *entry);

/* The token may be NULL. */
void journal_note_grant(struct journal_entry *entry, const struct grant *grant,
                        const struct token *token);
void journal_note_reply(struct journal_entry *entry, const struct reply *reply);

/* Writes the line, and frees the entry. Accepts NULL. */
void journal_end(struct journal_entry *entry, const struct settings *settings, bool completed);
