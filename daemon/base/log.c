/* Writes each log line whole, with one system call. */
#include "base/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { MESSAGE_MAX_BYTES = 2048, ESCAPE_BYTES = 4, PREFIX_MAX_BYTES = 64 };

static const char *const level_names[] = {
    [LOG_DEBUG] = "debug",
    [LOG_INFO] = "info",
    [LOG_WARNING] = "warning",
    [LOG_ERROR] = "error",
};

static _Atomic enum log_level threshold = LOG_INFO;

bool log_level_parse(const char *text, enum log_level *out)
{
    for (size_t i = 0; i < COUNT_OF(level_names); i++) {
        if (strcasecmp(text, level_names[i]) == 0) {
            *out = (enum log_level)i;
            return true;
        }
    }
    return false;
}

void log_set_level(enum log_level level)
{
    threshold = level;
}

bool log_enabled(enum log_level level)
{
    return level >= threshold;
}

static size_t write_prefix(char *line, enum log_level level)
{
    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strftime(line, PREFIX_MAX_BYTES, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    return length + (size_t)snprintf(line + length, PREFIX_MAX_BYTES - length, ".%03ldZ %s ",
                                     now.tv_nsec / 1000000, level_names[level]);
}

void log_write(enum log_level level, const char *format, ...)
{
    if (!log_enabled(level))
        return;

    char message[MESSAGE_MAX_BYTES];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);

    char line[PREFIX_MAX_BYTES + ESCAPE_BYTES * MESSAGE_MAX_BYTES];
    size_t length = write_prefix(line, level);
    for (const unsigned char *c = (const unsigned char *)message; *c; c++) {
        if (*c < ' ' || *c == 0x7f)
            length += (size_t)snprintf(line + length, ESCAPE_BYTES + 1, "\\x%02x", *c);
        else
            line[length++] = (char)*c;
    }
    line[length++] = '\n';
    (void)fwrite(line, 1, length, stderr);
}
