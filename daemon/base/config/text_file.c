/* Reads a text file whole, and cuts it into lines and words. */
#include "base/config/text_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "proto/text/charset.h"

static enum status decode(struct text *text, const char *path, struct error *err)
{
    if (text->failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory to read %s", path);
    if (charset_decode(text, NULL, err) != STATUS_OK)
        return error_set(err, STATUS_INVALID_ARGUMENT, "%s: %s", path, err->detail);
    if (memchr(text->chars, '\0', text->length))
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "%s has NUL bytes, as UTF-16 without a BOM does; save it as UTF-8", path);
    return STATUS_OK;
}

enum status text_file_read(const char *path, const char *what, size_t max_bytes,
                           struct arena *arena, char **out, struct error *err)
{
    char *text = ARENA_NEW(arena, char, max_bytes + 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, max_bytes + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);

    if (cause)
        return error_set(err, STATUS_INVALID_ARGUMENT, "cannot read the %s %s: %s", what, path,
                         strerror(cause));
    if (size > max_bytes)
        return error_set(err, STATUS_INVALID_ARGUMENT, "%s is over %zu bytes, the limit for a %s",
                         path, max_bytes, what);

    struct text decoded = {0};
    text_append_bytes(&decoded, text, size);
    enum status status = decode(&decoded, path, err);
    if (status == STATUS_OK)
        *out = arena_string(arena, decoded.chars);
    text_free(&decoded);
    return status;
}

/* The bytes of white space at `text`. A no-break space comes with lines pasted from a web page. */
static size_t space_size(const char *text)
{
    return strncmp(text, "\xC2\xA0", 2) == 0 ? 2 : isspace((unsigned char)*text) != 0;
}

static char *skip_space(char *text)
{
    while (space_size(text))
        text += space_size(text);
    return text;
}

char *text_trim(char *text)
{
    text = skip_space(text);
    char *end = text;
    for (char *c = text; *c; c = skip_space(c))
        end = ++c;
    *end = '\0';
    return text;
}

char *text_next_line(char **rest)
{
    if (!*rest)
        return NULL;
    char *end = strpbrk(*rest, "\r\n");
    if (end && end[0] == '\r' && end[1] == '\n')
        *end = ' ';
    return text_trim(strsep(rest, "\r\n"));
}

char *text_next_word(char **rest)
{
    char *word = skip_space(*rest), *end = word;
    while (*end && !space_size(end))
        end++;
    *rest = skip_space(end);
    *end = '\0';
    return *word ? word : NULL;
}
