/* Guesses the dialect of a CSV text: its delimiter, header and width. These functions only guess;
 * read.c decides and refuses. */
#pragma once

#include "api/formats/csv/scan.h"

/* The delimiter that a line such as "sep=;" declares, or 0. */
char csv_declared_delimiter(struct csv_span line);

struct csv_table_guess {
    char delimiter;
    uint64_t first_line; /* The first that holds only numbers, or 0 if none was found. */
};

/* Looks at the lines after `start`. A `delimiter` that is not 0 is kept. */
struct csv_table_guess csv_guess_table(struct csv_line start, char delimiter, char decimal);

/* The most cells in any of the first rows after `start`, without their comments. */
uint64_t csv_guess_width(struct csv_line start, char delimiter);

/* The header that pandas writes for columns with several levels: a line for each level, and then
 * one that holds only the names of the index. */
struct csv_levels {
    uint64_t last_line; /* The one with those names, or 0 if the header is not of this kind. */
    uint64_t index_columns, width;
};

/* Looks at the lines after `start`. */
struct csv_levels csv_guess_levels(struct csv_line start, char delimiter);

/* With either decimal mark. */
bool csv_is_number(struct csv_span text);

/* Moves on to the next line that is a row. */
bool csv_next_row(struct csv_line *line);

struct csv_span csv_first_cell(struct csv_span row, char delimiter);

/* How many names a header or a title has, up to its last; 0 if the row is not one. A row with a
 * cell that is anything like a number is not, and nor is one of missing values, such as n/a. */
uint64_t csv_count_names(struct csv_span row, char delimiter);

enum csv_numeric_header { CSV_IS_DATA, CSV_MAY_BE_HEADER, CSV_IS_HEADER };

/* Judges a first row of numbers. It may be a header if it counts up from 0, as pandas names
 * columns, or from a year. It is one if it also leaves a cell empty, above row labels. */
enum csv_numeric_header csv_judge_numeric_header(struct csv_line row, char delimiter);

/* Whether the first cells of this row and the next are 0 and 1, or 1 and 2. */
bool csv_rows_are_numbered(struct csv_line row, char delimiter);

/* Whether the rows of a table with commas could each be one number. A zeroed one has seen none. */
struct csv_commas {
    bool not_thousands; /* Some row is unlike 1,234,567.8. */
    bool not_fractions; /* Some row is unlike 12,5. */
    bool leading_zero;  /* Some row is like 12,05. */
};

void csv_commas_note(struct csv_commas *commas, struct csv_span row);
