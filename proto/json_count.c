/* Counts the objects in arrays, minding only strings and brackets. */
#include <string.h>

#include "proto/json.h"

/* From just inside a string to its closing quote, or to `end`. */
static const char *find_string_end(const char *at, const char *end)
{
    while (at < end && *at != '"')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at;
}

size_t json_count_listed(struct json_span text, const char *key)
{
    size_t count = 0;
    uint64_t lists = 0; /* A bit for each open bracket, innermost lowest: whether it is a list. */
    bool list_follows = !key;
    for (size_t i = 0; i < text.size; i++) {
        const char *at = text.chars + i;
        if (*at == '"') {
            size_t length = (size_t)(find_string_end(at + 1, text.chars + text.size) - at) - 1;
            list_follows = key && length == strlen(key) && memcmp(at + 1, key, length) == 0;
            i += length + 1;
        } else if (*at == '[' || *at == '{') {
            count += *at == '{' && lists & 1;
            lists = lists << 1 | (*at == '[' && list_follows);
            list_follows = false;
        } else if (*at == ']' || *at == '}' || *at == ',') {
            lists >>= *at != ',';
            list_follows = false;
        }
    }
    return count;
}
