/* Splits a request's URL into path segments and query parameters, and decodes them. */
#include "api/core/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static enum status unescape(char *text, struct error *err)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (*from != '%') {
            *to++ = *from;
            continue;
        }
        if (!isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2]))
            return error_set(err, STATUS_BAD_REQUEST,
                             "\"%.3s\" in the URL is not an escape; write a percent sign as %%25",
                             from);
        long byte = strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
        if (byte == 0)
            return error_set(err, STATUS_BAD_REQUEST,
                             "the URL has %%00, and no name or value may hold a NUL");
        *to++ = (char)byte;
        from += 2;
    }
    *to = '\0';
    return STATUS_OK;
}

static enum status parse_path(char *rest, struct arena *arena, struct url *out, struct error *err)
{
    while (rest) {
        char *segment = strsep(&rest, "/");
        TRY(unescape(segment, err));
        *ARRAY_PUSH(arena, &out->segments) = segment;
    }
    return STATUS_OK;
}

static enum status parse_query(char *rest, struct arena *arena, struct url *out, struct error *err)
{
    for (char *plus = rest; (plus = strchr(plus, '+'));)
        *plus = ' ';
    while (rest) {
        char *value = strsep(&rest, "&");
        if (!*value)
            continue;
        char *name = strsep(&value, "=");
        TRY(unescape(name, err));
        if (value)
            TRY(unescape(value, err));
        *ARRAY_PUSH(arena, &out->query) = (struct query_item){name, value ? value : ""};
    }
    return STATUS_OK;
}

enum status url_parse(const char *text, struct arena *arena, struct url *out, struct error *err)
{
    *out = (struct url){.text = arena_string(arena, text)};
    if (text[0] != '/')
        return error_set(err, STATUS_BAD_REQUEST,
                         "the request is for \"%.200s\", which is not a path; the daemon is not a "
                         "proxy, so ask for a path such as /v1/device",
                         text);
    char *query = arena_string(arena, text + 1);
    TRY(parse_path(strsep(&query, "?"), arena, out, err));
    return query ? parse_query(query, arena, out, err) : STATUS_OK;
}
