/* Writes each log line whole, with one system call. It allocates nothing, since it also reports
 * that memory has run out. */
#include "base/system/log.h"

#include <assert.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "proto/base/utf8.h"

/* These sizes are measured after escaping. */
enum { MESSAGE_MAX_BYTES = 4096, VALUE_MAX_BYTES = 640, PUNCTUATION_MAX_BYTES = 128 };

struct line {
    bool json;
    size_t length;
    char chars[MESSAGE_MAX_BYTES + LOG_MAX_FIELDS * VALUE_MAX_BYTES +
               (LOG_MAX_FIELDS + 1) * PUNCTUATION_MAX_BYTES];
};

static const char *const level_names[] = {
    [LOG_DEBUG] = "debug",
    [LOG_INFO] = "info",
    [LOG_WARNING] = "warning",
    [LOG_ERROR] = "error",
};

static _Atomic enum log_level threshold = LOG_INFO;
static _Atomic enum log_format chosen_format = LOG_TEXT;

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

bool log_format_parse(const char *text, enum log_format *out)
{
    *out = strcasecmp(text, "json") == 0 ? LOG_JSON : LOG_TEXT;
    return *out == LOG_JSON || strcasecmp(text, "text") == 0;
}

void log_set_level(enum log_level level)
{
    threshold = level;
}

void log_set_format(enum log_format format)
{
    chosen_format = format;
}

bool log_enabled(enum log_level level)
{
    return level >= threshold;
}

PRINTF_LIKE(2, 3) static void add(struct line *line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    line->length += (size_t)vsnprintf(line->chars + line->length, sizeof line->chars - line->length,
                                      format, args);
    va_end(args);
    assert(line->length < sizeof line->chars);
}

/* Returns the code point if a terminal or a line splitter would act on the character, or else 0. */
static unsigned control_code(const char *character)
{
    uint32_t code = utf8_code_point(character);
    bool acts = code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029;
    return acts ? code : 0;
}

static void add_escaped(struct line *line, const char *text, bool quoted, size_t max_bytes)
{
    for (size_t end = line->length + max_bytes; *text && line->length < end;) {
        size_t size = utf8_char_size(text);
        unsigned code = size ? control_code(text) : (unsigned char)*text;
        if (code && (line->json || size > 1))
            add(line, "\\u%04x", size ? code : 0xfffd);
        else if (code)
            add(line, "\\x%02x", code);
        else
            add(line, "%s%.*s", quoted && strchr("\"\\", *text) ? "\\" : "", (int)size, text);
        text += size ? size : 1;
    }
}

static void add_start(struct line *line, enum log_level level, const char *message)
{
    struct timespec now;
    struct tm parts;
    char time[32];
    clock_gettime(CLOCK_REALTIME, &now);
    (void)strftime(time, sizeof time, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    add(line,
        line->json ? "{\"time\":\"%s.%03ldZ\",\"level\":\"%s\",\"message\":\"" : "%s.%03ldZ %s ",
        time, now.tv_nsec / 1000000, level_names[level]);
    add_escaped(line, message, line->json, MESSAGE_MAX_BYTES);
    if (line->json)
        add(line, "\"");
}

static void add_field(struct line *line, const struct log_field *field)
{
    bool is_word = *field->value && !strpbrk(field->value, " \"\\=");
    const char *quote = (line->json ? field->is_number : is_word) ? "" : "\"";
    add(line, line->json ? ",\"%s\":%s" : " %s=%s", field->key, quote);
    add_escaped(line, field->value, true, VALUE_MAX_BYTES);
    add(line, "%s", quote);
}

void log_event(enum log_level level, const char *message, const struct log_field *fields,
               size_t count)
{
    assert(count <= LOG_MAX_FIELDS);
    if (!log_enabled(level))
        return;
    struct line line = {.json = chosen_format == LOG_JSON};
    add_start(&line, level, message);
    for (size_t i = 0; i < count; i++)
        if (fields[i].value)
            add_field(&line, &fields[i]);
    add(&line, "%s\n", line.json ? "}" : "");
    (void)fwrite(line.chars, 1, line.length, stderr);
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
    log_event(level, message, NULL, 0);
}
