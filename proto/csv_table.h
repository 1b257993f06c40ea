/* A CSV table while it is being read. */
#pragma once

#include "proto/csv.h"
#include "proto/csv_guess.h"

/* A cell or a row, for messages. `line` is 0 until there is one. */
struct csv_place {
    uint64_t line;
    struct csv_span text;
};

struct csv_table {
    const struct csv_options *options;
    struct csv_table_guess guess;
    bool delimiter_guessed;

    struct csv_place header; /* The last line of names. */
    uint64_t names;          /* In that line. */
    struct csv_place first_row;
    uint64_t first_row_cells; /* With the empty ones at its end. */
    uint64_t rows, columns;
    struct text elements;

    char mark;                   /* The decimal mark, once a cell has had one. */
    struct csv_place first_mark; /* That cell. */
    bool mark_is_sure;           /* Some cell has it where thousands could not. */
    struct csv_place bare_comma; /* The first cell that has a comma and no quotes. */
    struct csv_commas commas;
};

/* Appends the row's numbers to the elements. */
MUST_USE enum status csv_table_add_row(struct csv_table *table, const struct csv_line *line,
                                       struct error *err);

/* After the last row: refuses a table that could also have been read another way. */
MUST_USE enum status csv_table_check_doubts(const struct csv_table *table, struct error *err);
