/* The config file's syntax. */
#include "base/config_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { FILE_MAX_BYTES = 64 * 1024 };

static const char byte_order_mark[] = "\xEF\xBB\xBF";

/* `text` has room for FILE_MAX_BYTES and a NUL, and is zeroed. */
static enum status read_text(const char *path, char *text, struct error *err)
{
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, FILE_MAX_BYTES + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);

    if (cause)
        return error_set(err, STATUS_INVALID_ARGUMENT, "cannot read the config file %s: %s", path,
                         strerror(cause));
    if (size > FILE_MAX_BYTES)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "%s is over %d bytes, the limit for a config file", path, FILE_MAX_BYTES);
    if (memchr(text, '\0', size))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "%s has NUL bytes, as UTF-16 does; save it as UTF-8", path);
    return STATUS_OK;
}

/* The bytes of white space at `text`. A no-break space comes with lines pasted from a web page. */
static size_t space_size(const char *text)
{
    return strncmp(text, "\xC2\xA0", 2) == 0 ? 2 : isspace((unsigned char)*text) != 0;
}

static char *trim(char *text)
{
    while (space_size(text))
        text += space_size(text);
    char *end = text;
    for (char *c = text; *c;) {
        if (space_size(c))
            c += space_size(c);
        else
            end = ++c;
    }
    *end = '\0';
    return text;
}

/* Strips the quotes and the comment. NULL if a quote is left open or has text after it. */
static char *read_value(char *text)
{
    char *start = trim(text);
    if (*start == '"' || *start == '\'') {
        char *close = strchr(start + 1, *start);
        const char *rest = close ? trim(close + 1) : NULL;
        if (!rest || (*rest && *rest != '#'))
            return NULL;
        *close = '\0';
        return start + 1;
    }
    /* A # inside a word, as in a path, is part of it. */
    for (char *c = text; *c; c++) {
        if (isspace((unsigned char)c[0]) && c[1] == '#') {
            *c = '\0';
            break;
        }
    }
    return trim(text);
}

static bool read_entry(char *line, struct config_entry *entry)
{
    char *equals = strchr(line, '=');
    if (!equals)
        return false;
    *equals = '\0';
    entry->key = trim(line);
    entry->value = read_value(equals + 1);
    return *entry->key && entry->value;
}

/* Takes LF, CRLF and CR as the end of a line. NULL after the last. */
static char *next_line(char **rest)
{
    char *end = *rest ? strpbrk(*rest, "\r\n") : NULL;
    if (end && end[0] == '\r' && end[1] == '\n')
        *end = ' ';
    return strsep(rest, "\r\n");
}

enum status config_file_read(const char *path, struct arena *arena, struct config_entries *out,
                             struct error *err)
{
    char *rest = ARENA_NEW(arena, char, FILE_MAX_BYTES + 1);
    TRY(read_text(path, rest, err));
    if (!strncmp(rest, byte_order_mark, strlen(byte_order_mark)))
        rest += strlen(byte_order_mark);

    *out = (struct config_entries){0};
    unsigned number = 1;
    for (char *line; (line = next_line(&rest)); number++) {
        line = trim(line);
        if (!*line || *line == '#')
            continue;
        struct config_entry *entry = ARRAY_PUSH(arena, out);
        entry->line = number;
        if (!read_entry(arena_string(arena, line), entry))
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "%s:%u: write KEY = VALUE, as in max-queue = 100, not: %s", path,
                             number, line);
    }
    return STATUS_OK;
}
