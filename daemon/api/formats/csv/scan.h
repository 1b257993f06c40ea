/* Splits CSV into lines and cells, without copying. */
#pragma once

#include <string.h>

#include "proto/base/error.h"
#include "proto/text/text.h"

/* It holds no NUL, and need not end with one. */
struct csv_span {
    const char *start, *end;
};

static inline size_t csv_span_size(struct csv_span span)
{
    return (size_t)(span.end - span.start);
}

static inline bool csv_span_has(struct csv_span span, char c)
{
    return memchr(span.start, c, csv_span_size(span)) != NULL;
}

/* Drops `prefix`, which is in lower case, if the span starts with it in any case. */
static inline bool csv_span_take(struct csv_span *span, const char *prefix)
{
    const char *at = span->start;
    for (; *prefix; prefix++, at++)
        if (at == span->end || (*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at) != *prefix)
            return false;
    span->start = at;
    return true;
}

/* Whether the whole span is one of the lower-case words, in any letter case. */
bool csv_span_is_among(struct csv_span span, const char *const *words, size_t count);

/* The span's start, for messages. Returned by value, for use as csv_excerpt(span).chars. */
struct csv_excerpt {
    char chars[48];
};
struct csv_excerpt csv_excerpt(struct csv_span span);

/* Advice to end a message with, if the span's start is not UTF-8; else "". */
const char *csv_charset_hint(struct csv_span span);

/* A line, or several if a quoted cell holds line breaks. */
struct csv_line {
    enum { CSV_EMPTY, CSV_COMMENT, CSV_ROW } kind; /* A row of empty cells is empty. */
    struct csv_span text;                          /* Of a row, less any comment at its end. */
    struct csv_span whole;                         /* With that comment. */
    uint64_t number;                               /* From 1. */
    uint64_t line_breaks;                          /* Within it. */
    struct csv_span rest;                          /* The lines after it. */
};

/* Moves on a line. To start, zero it and set `rest`. */
bool csv_next_line(struct csv_line *line);

struct csv_cell {
    struct csv_span text; /* Without its padding or quotes. */
    bool quoted;
    uint64_t column; /* From 1. */
    char delimiter;
    struct csv_span rest;
    bool last;
};

/* Returns a cursor that stands before the row's first cell. */
static inline struct csv_cell csv_cells(struct csv_span row, char delimiter)
{
    return (struct csv_cell){.rest = row, .delimiter = delimiter};
}

bool csv_next_cell(struct csv_cell *cell);

/* Counts of a row's cells. One that is not empty is filled. */
struct csv_extent {
    uint64_t cells, filled, leading_empty;
    uint64_t last_filled; /* Its column, or 0. */
};

struct csv_extent csv_row_extent(struct csv_span row, char delimiter);
