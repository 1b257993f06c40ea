/* Tables of numbers as spreadsheets and numpy.savetxt write them. A text that could be read in two
 * ways is refused, with a message that names the query parameter that settles it. */
#pragma once

#include "proto/tensor/tensor.h"
#include "proto/text/text.h"

/* What to do with a row whose cells are all empty, where dropping it would shift the others. */
enum csv_empty_rows { CSV_EMPTY_ROWS_REFUSE, CSV_EMPTY_ROWS_SKIP, CSV_EMPTY_ROWS_NAN };

/* A dtype or a character that is left 0 is found from the text. */
struct csv_options {
    enum dtype dtype;
    char delimiter; /* ' ' stands for any run of spaces and tabs. */
    char decimal;   /* '.' or ','. Giving it also allows separators between thousands. */
    uint64_t skip;  /* Lines to drop first. The last of them may name the columns. */
    bool skip_given;
    enum csv_empty_rows empty_rows;
    /* Names, numbers from 1 and ranges such as 2-5 or 2-, between commas. NULL keeps them all. */
    const char *columns;
    uint64_t max_bytes; /* Of the elements. 0 means no limit. */
};

/* How a text was read. */
struct csv_report {
    char delimiter, decimal;
    uint64_t rows; /* Of numbers. The shape does not tell one row from one column. */
    uint64_t header_lines, comment_lines, empty_lines;
    uint64_t empty_rows;    /* The empty lines that CSV_EMPTY_ROWS_NAN would have kept. */
    uint64_t index_columns; /* Left out, since the header gives them no name. */
    uint64_t missing;       /* Values that became NaN. */
    char header[128];       /* The start of the last header line. May not be UTF-8. */
};

/* Takes UTF-8 with no BOM.
 * Gives the shape that numpy.loadtxt does, which has no axis of extent 1; [0] if there are no rows.
 * On success the caller frees out->data, which may be NULL if it is empty. Fails with
 * STATUS_BAD_REQUEST, STATUS_INVALID_ARGUMENT for a value that the dtype cannot hold,
 * STATUS_TOO_LARGE or STATUS_OUT_OF_MEMORY. */
MUST_USE enum status csv_read(const char *bytes, size_t size, const struct csv_options *options,
                              struct tensor *out, struct csv_report *report, struct error *err);

/* "comma", "point", "tab". NULL for a character that is neither a delimiter nor a decimal mark. */
const char *csv_mark_name(char mark);

/* Where a writer stands in its table. Start it at column 0. */
struct csv_writer {
    enum dtype dtype;
    char delimiter;
    uint64_t columns, column;
};

/* Appends the next elements, each in the fewest digits that read back; a bool is 0 or 1. */
void csv_write(struct csv_writer *writer, struct text *out, const void *elements, size_t count);
