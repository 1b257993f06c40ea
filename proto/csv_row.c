/* Reads one row of a CSV table, or says just what is wrong with it. */
#include <inttypes.h>

#include "proto/csv_number.h"
#include "proto/csv_table.h"

/* `problem` follows the cell's text in a sentence. */
static enum status refuse_cell(const struct csv_line *line, const struct csv_cell *cell,
                               enum status status, const char *problem, struct error *err)
{
    return error_set(err, status, "line %" PRIu64 ", column %" PRIu64 ": \"%s\" %s", line->number,
                     cell->column, csv_excerpt(cell->text).chars, problem);
}

static enum status refuse_empty(const struct csv_table *table, uint64_t line, uint64_t column,
                                struct error *err)
{
    bool tabs = table->guess.delimiter == '\t' && table->delimiter_guessed;
    return error_set(err, STATUS_BAD_REQUEST,
                     "line %" PRIu64 ", column %" PRIu64
                     " is empty; write nan for a missing value%s",
                     line, column, tabs ? ", or add ?delimiter=space if tabs only align" : "");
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
                   "?delimiter=comma, semicolon, tab, space or pipe";
    return "is not a number; write one plainly, as in -1234.5, write nan for a missing value, or "
           "remove a column of text";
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

static enum status add_cell(struct csv_table *table, const struct csv_line *line,
                            const struct csv_cell *cell, struct error *err)
{
    struct csv_number number;
    if (!csv_number_parse(cell->text, table->options->decimal, &number))
        return refuse_cell(line, cell, STATUS_BAD_REQUEST, diagnose(table, cell->text), err);
    if (number.mark)
        TRY(note_mark(table, line, cell, &number, err));

    enum dtype dtype = table->options->dtype;
    void *element = text_extend(&table->elements, dtype_size(dtype));
    if (!element)
        return error_set(err, STATUS_OUT_OF_MEMORY, "no memory for the table's numbers");
    if (csv_number_store(&number, dtype, element, err) != STATUS_OK)
        return refuse_cell(line, cell, err->status, err->detail, err);
    return STATUS_OK;
}

static enum status refuse_width(const struct csv_table *table, const struct csv_line *line,
                                uint64_t count, struct error *err)
{
    bool commas = table->guess.delimiter == ',' && table->delimiter_guessed;
    return error_set(
        err, STATUS_BAD_REQUEST,
        "line %" PRIu64 " (\"%s\") has a width of %" PRIu64 ", but line %" PRIu64 " has %" PRIu64
        " numbers; make them equal, with nan for a missing value%s",
        line->number, csv_excerpt(line->text).chars, count, table->first_row.line, table->columns,
        commas ? ", or, if commas lie inside numbers, add ?decimal=comma for fractions "
                 "or ?delimiter=tab&decimal=point for thousands"
               : "");
}

/* Empty cells at a row's end are only trailing separators, unless other rows have numbers there. */
enum status csv_table_add_row(struct csv_table *table, const struct csv_line *line,
                              struct error *err)
{
    uint64_t count = 0;
    struct csv_cell cell = csv_cells(line->text, table->guess.delimiter);
    while (csv_next_cell(&cell)) {
        if (cell.text.start == cell.text.end)
            continue;
        if (cell.column != ++count)
            return refuse_empty(table, line->number, count, err);
        TRY(add_cell(table, line, &cell, err));
    }
    if (count == 0)
        return refuse_empty(table, line->number, 1, err);
    if (table->rows == 0) {
        table->first_row = (struct csv_place){line->number, line->text};
        table->first_row_cells = cell.column;
        table->columns = count;
    }
    if (count < table->columns && count < cell.column)
        return refuse_empty(table, line->number, count + 1, err);
    if (count > table->columns && count <= table->first_row_cells)
        return refuse_empty(table, table->first_row.line, table->columns + 1, err);
    if (count != table->columns)
        return refuse_width(table, line, count, err);
    csv_commas_note(&table->commas, line->text);
    table->rows++;
    return STATUS_OK;
}
