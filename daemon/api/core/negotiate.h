/* The request headers that choose a reply's form: Accept and Range (RFC 9110). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/containers/arena.h"

/* The index of the media type that `accept` likes best. Ties go to the one that it names outright,
 * then to the earlier in `types`; so the first is the default. `accept` may be NULL. */
size_t negotiate_type(const char *accept, const char *const *types, size_t count);

/* Whether a Content-Type, which may be NULL, names the media type. Its parameters do not count. */
bool negotiate_is_type(const char *content_type, const char *type);

/* The charset parameter of a Content-Type, in `arena`. NULL if either is absent. */
const char *negotiate_charset(const char *content_type, struct arena *arena);

struct byte_range {
    enum { RANGE_WHOLE, RANGE_PART, RANGE_OUTSIDE } kind;
    uint64_t offset, size;
};

/* What `range` selects of `total` bytes. One that is NULL, malformed or a list selects it all. */
struct byte_range negotiate_range(const char *range, uint64_t total);
