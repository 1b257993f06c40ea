/* How each category of a benchmark's cases is shown and compared. */
#pragma once

#include <stdbool.h>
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

/* The figure by which two runs of a case are compared. */
struct score {
    const char *unit;
    const char *key, *inner_key;
    bool is_time; /* Less is better. */
};

enum { LAYOUT_MAX_COLUMNS = 13 };

struct layout {
    const char *category, *legend;
    struct score score;       /* Zeroed if it is not about speed. */
    const char *steady_stage; /* One whose times should hardly vary, or NULL. */
    bool on_roofline;
    struct column columns[LAYOUT_MAX_COLUMNS + 1]; /* Up to one with no heading. */
};

/* A category that is not known gets the layout of matmul. */
const struct layout *layout_for(const char *category);
