/* The columns of a benchmark's table, for each category of case. */
#pragma once

#include <stddef.h>

enum column_kind {
    COLUMN_TEXT,
    COLUMN_COUNT,
    COLUMN_FIGURE,
    COLUMN_THOUSANDS, /* A figure, divided by 1,000. */
    COLUMN_ERROR,
    COLUMN_CHECK,
};

struct column {
    const char *heading;
    enum column_kind kind;
    const char *key, *inner_key; /* The second is NULL unless the first is an object's. */
};

enum { LAYOUT_MAX_COLUMNS = 12 };

struct layout {
    const char *category, *legend;
    struct column columns[LAYOUT_MAX_COLUMNS + 1]; /* Up to one with no heading. */
};

/* That of matmul serves for a category that is not known. */
const struct layout *layout_for(const char *category);
