/* Reads one row of a CSV table, or says just what is wrong with it. */
#include <inttypes.h>
#include <math.h>

#include "api/formats/csv/number.h"
#include "api/formats/csv/table.h"

/* `problem` follows the cell's text in a sentence. */
static enum status refuse_cell(const struct csv_line *line, const struct csv_cell *cell,
                               enum status status, const char *problem, struct error *err)
{
    return error_set(err, status, "line %" PRIu64 ", column %" PRIu64 ": \"%s\" %s%s", line->number,
                     cell->column, csv_excerpt(cell->text).chars, problem,
                     csv_charset_hint(cell->text));
}

static const char *diagnose(const struct csv_table *table, struct csv_span text)
{
    struct csv_number number;
    bool with_point = csv_number_parse(text, '.', &number);
    bool with_comma = csv_number_parse(text, ',', &number);
    if (table->options->decimal && (with_point || with_comma))
        return "does not suit the ?decimal= that was given; change one of them";
    if (with_point)
        return "seems to have separators between thousands; if so, add ?decimal=point";
    if (with_comma)
        return "seems to have separators between thousands; if so, add ?decimal=comma";
    for (const char *delimiter = ",;\t| "; *delimiter; delimiter++)
        if (csv_span_has(text, *delimiter) && csv_count_names(text, *delimiter) == 0)
            return "is not a number; write one plainly, or name what parts the cells with "
                   "?delimiter=comma, semicolon, tab, space or pipe, or pick other columns with "
                   "?columns=";
    return "is not a number; write one plainly, as in -1234.5, write nan for a missing value, or "
           "leave out a column of text or dates by picking the others with ?columns=";
}

static enum status note_mark(struct csv_table *table, const struct csv_line *line,
                             const struct csv_cell *cell, const struct csv_number *number,
                             struct error *err)
{
    struct csv_place here = {line->number, cell->text};
    if (!table->mark) {
        table->mark = number->mark;
        table->first_mark = here;
    }
    if (number->mark == ',' && !cell->quoted && !table->bare_comma.line)
        table->bare_comma = here;
    table->mark_is_sure |= !number->doubtful;
    if (number->mark == table->mark)
        return STATUS_OK;
    return error_set(
        err, STATUS_BAD_REQUEST,
        "line %" PRIu64 " has \"%s\" and line %" PRIu64 " has \"%s\", so one mark must "
        "part thousands or cells; add ?decimal=point or ?decimal=comma, or ?delimiter=",
        table->first_mark.line, csv_excerpt(table->first_mark.text).chars, here.line,
        csv_excerpt(here.text).chars);
}

static enum status read_cell(struct csv_table *table, const struct csv_line *line,
                             const struct csv_cell *cell, struct numeral *out, struct error *err)
{
    struct csv_number number;
    if (csv_number_parse(cell->text, table->options->decimal, &number)) {
        *out = csv_number_value(&number);
        return number.mark ? note_mark(table, line, cell, &number, err) : STATUS_OK;
    }
    if (!csv_is_missing(cell->text))
        return refuse_cell(line, cell, STATUS_BAD_REQUEST, diagnose(table, cell->text), err);
    if (dtype_kind(table->dtype) != DTYPE_KIND_FLOAT)
        return refuse_cell(line, cell, STATUS_INVALID_ARGUMENT,
                           phrase("is a missing value, which %s cannot hold; fill it in, or use a "
                                  "float dtype to get NaN",
                                  dtype_name(table->dtype))
                               .chars,
                           err);
    table->report.missing++;
    *out = (struct numeral){.nearest = NAN};
    return STATUS_OK;
}

/* The fast path: moves to the next cell as csv_next_cell does, if that cell is a plain number.
 * Numbers with a point take this path only once the decimal mark is certain. */
static bool take_plain_cell(const struct csv_table *table, struct csv_cell *cell,
                            struct numeral *out)
{
    const char *end =
        csv_number_scan_plain(cell->rest, table->mark == '.' && table->mark_is_sure, out);
    if (!end || (end < cell->rest.end && (*end != cell->delimiter || *end == ' ')))
        return false;
    cell->text = (struct csv_span){cell->rest.start, end};
    cell->last = end == cell->rest.end;
    cell->rest.start = end + !cell->last;
    cell->column++;
    return true;
}

static enum status store_value(struct csv_table *table, const struct csv_line *line,
                               const struct csv_cell *cell, const struct numeral *value,
                               void *element, struct error *err)
{
    bool fits = numeral_store(value, table->dtype, element);
    /* With no dtype named, the table is read again if a value does not fit f32. */
    if (table->options->dtype == DTYPE_NONE && !isnan(value->nearest)) {
        dtype_default_add(&table->default_dtype, value);
    } else if (isnan(value->nearest) && !table->nan_line) {
        table->nan_line = line->number;
        table->nan_column = cell->column;
    }
    if (fits || table->options->dtype == DTYPE_NONE)
        return STATUS_OK;
    enum status status =
        numeral_refuse(phrase("\"%s\"", csv_excerpt(cell->text).chars).chars, table->dtype, err);
    return error_set(err, status, "line %" PRIu64 ", column %" PRIu64 ": %s", line->number,
                     cell->column, err->detail);
}

static enum status refuse_width(const struct csv_table *table, const struct csv_line *line,
                                struct error *err)
{
    const char *hint = "";
    if (table->delimiter_guessed && table->guess.delimiter == ',')
        hint = ", or, if commas lie inside numbers, add ?decimal=comma for fractions or "
               "?delimiter=tab&decimal=point for thousands";
    if (table->delimiter_guessed && table->guess.delimiter == '\t')
        hint = ", or add ?delimiter=space if tabs only align";
    if (line->text.end != line->whole.end)
        hint = ", or quote the cell that holds \" # \", which otherwise starts a comment";
    return error_set(err, STATUS_BAD_REQUEST,
                     "line %" PRIu64 " (\"%s\") has a width of %" PRIu64 ", but line %" PRIu64
                     " has %" PRIu64 " numbers; make them equal, with nan for a missing value%s",
                     line->number, csv_excerpt(line->text).chars,
                     csv_row_extent(line->text, table->guess.delimiter).cells,
                     table->first_row.line, table->width, hint);
}

/* Empty cells beyond the table's width are only trailing delimiters. */
enum status csv_table_add_row(struct csv_table *table, const struct csv_line *line,
                              struct error *err)
{
    size_t size = dtype_size(table->dtype);
    uint64_t most = table->options->max_bytes;
    if (most && table->elements.length + table->columns * size > most)
        return error_set(err, STATUS_TOO_LARGE,
                         "by line %" PRIu64 " the table's numbers and empty cells take more than "
                         "%" PRIu64 " bytes (%s) as %s; add ?dtype=f32, keep fewer with ?columns=, "
                         "PUT the array as .npy, or raise --max-held-bytes",
                         line->number, most, size_text(most).chars, dtype_name(table->dtype));
    char *row = text_extend(&table->elements, table->columns * size);
    if (!row)
        return error_set(err, STATUS_OUT_OF_MEMORY, "no memory for the table's numbers");

    struct csv_cell cell = csv_cells(line->text, table->guess.delimiter);
    while (!cell.last) {
        struct numeral value;
        bool is_plain = take_plain_cell(table, &cell, &value);
        if (!is_plain)
            csv_next_cell(&cell);
        uint64_t slot = csv_table_slot(table, cell.column);
        if (slot && !is_plain)
            TRY(read_cell(table, line, &cell, &value, err));
        if (slot)
            TRY(store_value(table, line, &cell, &value, row + (slot - 1) * size, err));
        else if (cell.column > table->width && cell.text.start < cell.text.end)
            return refuse_width(table, line, err);
    }
    if (cell.column < table->width)
        return refuse_width(table, line, err);
    if (table->guess.delimiter == ',')
        csv_commas_note(&table->commas, line->text);
    table->rows++;
    return STATUS_OK;
}
