/* Prints rows in aligned columns. */
#pragma once

#include <stdio.h>

#include "proto/text/text.h"

struct table {
    const char *alignment; /* 'l' or 'r' for each column. */
    struct text *cells;    /* Private, as is count; both start zeroed. */
    size_t count;
};

/* A table whose first row is the headings, one for each letter of `alignment`. It borrows that. */
struct table table_with_headings(const char *alignment, const char *const *headings);

/* Adds the next cell, row by row, made safe for a terminal. */
void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the rows and frees the cells. */
void table_finish(struct table *table, FILE *file);

/* Only frees them. */
void table_drop(struct table *table);
