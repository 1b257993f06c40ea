/* Logs to standard error from any thread, one line for each event. Control characters and bytes
 * that are not UTF-8 are escaped, so a client's text cannot forge a line or a field. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proto/base/attributes.h"

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR };
enum log_format { LOG_TEXT, LOG_JSON };

/* Takes "debug", "info", "warning" or "error". */
bool log_level_parse(const char *text, enum log_level *out);
/* Takes "text" or "json". */
bool log_format_parse(const char *text, enum log_format *out);

/* These settings are global, as standard error is. They start as LOG_INFO and LOG_TEXT. */
void log_set_level(enum log_level level);
void log_set_format(enum log_format format);

bool log_enabled(enum log_level level);
void log_write(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

enum { LOG_MAX_FIELDS = 10 };

struct log_field {
    const char *key;
    const char *value; /* NULL leaves the field out. */
    bool is_number;
};

/* Logs a structured event, with fields for programs to parse. Long values are truncated. */
void log_event(enum log_level level, const char *message, const struct log_field *fields,
               size_t count);
