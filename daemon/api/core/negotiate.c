/* The request headers that choose a reply's form. */
#include "api/core/negotiate.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/system/numeric.h"

enum specificity { MATCH_NONE, MATCH_ANY, MATCH_FAMILY, MATCH_EXACT };

struct preference {
    double quality;
    enum specificity specificity;
};

static enum specificity match_type(const char *pattern, const char *type)
{
    size_t length = strcspn(pattern, ",; \t");
    size_t family = strcspn(type, "/") + 1;
    if (length == strlen(type) && !strncasecmp(pattern, type, length))
        return MATCH_EXACT;
    if (length == family + 1 && !strncasecmp(pattern, type, family) && pattern[family] == '*')
        return MATCH_FAMILY;
    return length == 3 && !strncmp(pattern, "*/*", 3) ? MATCH_ANY : MATCH_NONE;
}

bool negotiate_is_type(const char *content_type, const char *type)
{
    return content_type && match_type(content_type, type) == MATCH_EXACT;
}

const char *negotiate_charset(const char *content_type, struct arena *arena)
{
    static const char key[] = "charset=";
    for (const char *at = content_type; at && (at = strchr(at, ';'));) {
        at += 1 + strspn(at + 1, " \t");
        if (strncasecmp(at, key, strlen(key)) != 0)
            continue;
        at += strlen(key);
        at += *at == '"';
        size_t length = strcspn(at, "\"; \t");
        return memcpy(arena_alloc(arena, length + 1, 1), at, length);
    }
    return NULL;
}

static double item_quality(const char *item)
{
    while (*(item += strcspn(item, ";,")) == ';') {
        item += 1 + strspn(item + 1, " \t");
        if (!strncasecmp(item, "q=", 2))
            return strtod(item + 2, NULL);
    }
    return 1;
}

/* The most specific item that covers the type decides. */
static struct preference preference_for(const char *item, const char *type)
{
    struct preference preference = {0};
    for (; *(item += strspn(item, ", \t")); item += strcspn(item, ",")) {
        enum specificity specificity = match_type(item, type);
        if (specificity > preference.specificity)
            preference = (struct preference){item_quality(item), specificity};
    }
    return preference;
}

size_t negotiate_type(const char *accept, const char *const *types, size_t count)
{
    size_t best = 0;
    struct preference most = {.specificity = MATCH_EXACT};
    for (size_t i = 0; accept && i < count; i++) {
        struct preference preference = preference_for(accept, types[i]);
        if (preference.quality > most.quality ||
            (preference.quality == most.quality && preference.specificity > most.specificity)) {
            best = i;
            most = preference;
        }
    }
    return best;
}

/* A number too large to hold gives UINT64_MAX, which means the same in a range. */
static bool read_number(const char **text, uint64_t *out)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *out = strtoull(*text, &end, 10);
    *text = end;
    return true;
}

struct byte_range negotiate_range(const char *range, uint64_t total)
{
    static const char unit[] = "bytes=";
    const struct byte_range whole = {RANGE_WHOLE, 0, total};
    if (!range || strncasecmp(range, unit, strlen(unit)) != 0)
        return whole;

    range += strlen(unit);
    uint64_t first = 0, last = UINT64_MAX;
    bool has_first = read_number(&range, &first);
    if (*range++ != '-')
        return whole;
    bool has_last = read_number(&range, &last);
    if (*range || (!has_first && !has_last) || first > last)
        return whole;

    if (!has_first) { /* The number is how many bytes to take from the end. */
        first = total - min_u64(last, total);
        last = UINT64_MAX;
    }
    if (first >= total)
        return (struct byte_range){.kind = RANGE_OUTSIDE};
    return (struct byte_range){RANGE_PART, first, min_u64(last, total - 1) - first + 1};
}
