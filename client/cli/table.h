/* Prints rows in aligned columns. */
#pragma once

#include "proto/text.h"

struct table {
    const char *alignment; /* 'l' or 'r' for each column. */
    struct text *cells;    /* Private, as is count; both start zeroed. */
    size_t count;
};

/* Adds the next cell, row by row, made safe for a terminal. */
void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints to standard output and frees the cells. */
void table_finish(struct table *table);

/* Only frees them. */
void table_drop(struct table *table);
