/* A JSON text whose syntax and size have been checked, and a way through it that builds no tree. */
#pragma once

#include "proto/json/token.h"

/* Zero means no limit. */
struct json_limits {
    size_t max_values; /* Arrays and objects count too; keys do not. */
    size_t max_depth;  /* 1 allows [1], but not [[1]]. */
};

/* The text of one value, and what it holds. */
struct json_span {
    const char *start, *end;
    size_t item_count;  /* Of an array. */
    size_t value_count; /* Itself, and all those inside it. */
    unsigned kinds;     /* A bit for the json_token_kind of each of those values. */
};

/* A zeroed one is empty. Any number of threads may read it. */
struct json_outline {
    const char *text; /* Borrowed. */
    struct json_span root;
    struct json_limits limits;

    /* Private: the long arrays in order of their start, so that they can be stepped over. */
    struct json_span *long_arrays;
    size_t long_array_count;
};

/* Takes any top-level value. The text needs no NUL. Fails with STATUS_TOO_LARGE; with
 * STATUS_BAD_REQUEST, giving the line and column; or with STATUS_OUT_OF_MEMORY. *out is then empty.
 * Duplicate keys and strings that are not Unicode are found later, when a tree is built. */
MUST_USE enum status json_outline_make(const char *text, size_t size, struct json_limits limits,
                                       struct json_outline *out, struct error *err);
void json_outline_free(struct json_outline *outline);

/* The value that starts at `start`, a place in the outline's text. */
struct json_span json_outline_span(const struct json_outline *outline, const char *start);

/* Moves *item, which starts zeroed, to the array's next item. Returns false after the last. */
bool json_outline_next_item(const struct json_outline *outline, const struct json_span *array,
                            struct json_span *item);

static inline bool json_span_holds(const struct json_span *span, enum json_token_kind kind)
{
    return span->kinds >> kind & 1;
}

static inline size_t json_span_size(const struct json_span *span)
{
    return (size_t)(span->end - span->start);
}
