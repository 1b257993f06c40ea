/* A CSV table while it is being read. */
#pragma once

#include "api/formats/csv/csv.h"
#include "api/formats/csv/dialect.h"
#include "proto/tensor/dtype_default.h"

/* A cell or a row, for messages. `line` is 0 until there is one. */
struct csv_place {
    uint64_t line;
    struct csv_span text;
};

struct csv_table {
    const struct csv_options *options;
    struct csv_table_guess guess;
    bool delimiter_guessed;
    uint64_t guessed_width; /* Only with ?columns=. */
    struct csv_levels levels;

    struct csv_report report;

    struct csv_place header; /* The line that names the columns, which may have been skipped. */
    struct csv_extent header_extent;
    uint64_t header_end;        /* The number of the last header line. */
    uint64_t names;             /* In the header, or 0 if ?skip= dropped it. */
    bool first_column_is_named; /* In the line above the header, which is then a row of units. */
    bool header_is_laid_out;    /* Until the first row, the layout is that of the header. */

    /* The layout. */
    uint64_t width;         /* The columns in the text, */
    uint64_t columns;       /* and those that are kept. */
    uint64_t index_columns; /* The first ones, which are left out. */
    uint32_t *slots;        /* With ?columns=, what csv_table_slot gives for each column. */

    struct csv_place first_row, last_row;
    bool rows_are_numbered; /* The first two rows start with 0 and 1, or 1 and 2. */
    bool rows_have_labels;  /* The first row starts with a cell that is not a number. */
    uint64_t rows;
    enum dtype dtype;
    struct dtype_default default_dtype; /* Kept only if the options name none. */
    uint64_t nan_line, nan_column;      /* Of the first NaN, which default_dtype ignores. */
    struct text elements;

    char mark;                   /* The decimal mark, once a cell has had one. */
    struct csv_place first_mark; /* That cell. */
    bool mark_is_sure;           /* Some cell has it where thousands could not. */
    struct csv_place bare_comma; /* The first cell that has a comma and no quotes. */
    struct csv_commas commas;
};

/* The place of a column in a row of the result, or 0 if it is left out. Both count from 1. */
static inline uint64_t csv_table_slot(const struct csv_table *table, uint64_t column)
{
    if (column > table->width || column <= table->index_columns)
        return 0;
    return table->slots ? table->slots[column - 1] : column - table->index_columns;
}

/* Notes a line above the table. */
void csv_table_add_header(struct csv_table *table, const struct csv_line *line, uint64_t names);

/* Before the first row: adds the line as a header if it is one, and says so in *out. Fails if the
 * line is ambiguous. */
MUST_USE enum status csv_table_try_header(struct csv_table *table, const struct csv_line *line,
                                          bool *out, struct error *err);

/* Sets the layout for rows of this width, or for the first row. The caller frees `slots`. */
MUST_USE enum status csv_table_lay_out(struct csv_table *table, uint64_t width, struct error *err);
MUST_USE enum status csv_table_start(struct csv_table *table, const struct csv_line *row,
                                     struct error *err);

/* Appends the row's numbers to the elements. */
MUST_USE enum status csv_table_add_row(struct csv_table *table, const struct csv_line *line,
                                       struct error *err);

/* After the last row: refuses a table that could also have been read another way. */
MUST_USE enum status csv_table_check_ambiguity(const struct csv_table *table, struct error *err);
