/* The config file's syntax. */
#include "base/config/config_file.h"

#include <ctype.h>
#include <string.h>

#include "base/config/text_file.h"

enum { FILE_MAX_BYTES = 64 * 1024 };

/* Strips the quotes and the comment. NULL if a quote is left open or has text after it. */
static char *read_value(char *text)
{
    char *start = text_trim(text);
    if (*start == '"' || *start == '\'') {
        char *close = strchr(start + 1, *start);
        const char *rest = close ? text_trim(close + 1) : NULL;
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
    return text_trim(text);
}

static bool read_entry(char *line, struct config_entry *entry)
{
    char *equals = strchr(line, '=');
    if (!equals)
        return false;
    *equals = '\0';
    entry->key = text_trim(line);
    entry->value = read_value(equals + 1);
    return *entry->key && entry->value;
}

enum status config_file_read(const char *path, struct arena *arena, struct config_entries *out,
                             struct error *err)
{
    char *rest = NULL;
    TRY(text_file_read(path, "config file", FILE_MAX_BYTES, arena, &rest, err));

    *out = (struct config_entries){0};
    unsigned number = 1;
    for (char *line; (line = text_next_line(&rest)); number++) {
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
