/* The log: one line an event, on standard error, from any thread. Control characters in a message
 * are escaped, so a client's text cannot forge a line. */
#pragma once

#include <stdbool.h>

#include "proto/attributes.h"

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR };

/* Takes "debug", "info", "warning" or "error". */
bool log_level_parse(const char *text, enum log_level *out);
/* Standard error belongs to the process, so its threshold does too. Starts at LOG_INFO. */
void log_set_level(enum log_level level);
bool log_enabled(enum log_level level);
void log_write(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);
