/* Tells the lines above a CSV table from its first row. */
#include <inttypes.h>
#include <stdio.h>

#include "api/formats/csv/number.h"
#include "api/formats/csv/table.h"

/* A title may run on for more lines, but names are looked for only in these. */
enum { MAX_HEADERS_SEARCHED = 100 };

/* Lays the table out as if its rows were as wide as this header. */
static bool lay_out_by_header(struct csv_table *table)
{
    struct error ignored;
    uint64_t width = table->header_extent.last_filled;
    return width > 1 && csv_table_lay_out(table, width, &ignored) == STATUS_OK;
}

static void set_header(struct csv_table *table, struct csv_place header, uint64_t names)
{
    table->header = header;
    table->header_extent = csv_row_extent(header.text, table->guess.delimiter);
    table->names = names;
    table->header_is_laid_out =
        table->report.header_lines <= MAX_HEADERS_SEARCHED && lay_out_by_header(table);
}

void csv_table_add_header(struct csv_table *table, const struct csv_line *line, uint64_t names)
{
    struct csv_report *report = &table->report;
    size_t size = csv_span_size(line->text), most = sizeof report->header;
    snprintf(report->header, most, "%.*s", (int)(size < most ? size : most), line->text.start);
    report->header_lines += 1 + line->line_breaks;

    if (line->number == table->levels.last_line) { /* It names the index, and no column. */
        table->header_end = line->number + line->line_breaks;
        set_header(table, table->header, table->levels.width);
        return;
    }
    const struct csv_table before = *table;
    set_header(table, (struct csv_place){line->number, line->text}, names);
    table->header_end = line->number + line->line_breaks;
    table->first_column_is_named = before.header_end + 1 == line->number &&
                                   before.header_extent.leading_empty == 0 &&
                                   before.header_extent.filled >= table->header_extent.last_filled;
    /* The line that has the names in ?columns= stays the header, above a row of units. */
    if (table->options->columns && before.header_is_laid_out && !table->header_is_laid_out)
        set_header(table, before.header, before.names);
}

/* An example is "Ann,," under "name,x,y", if only x and y are kept. */
static bool is_row_of_missing_values(const struct csv_table *table, const struct csv_line *line)
{
    if (!table->header_is_laid_out)
        return false;
    struct csv_cell cell = csv_cells(line->text, table->guess.delimiter);
    while (csv_next_cell(&cell))
        if (csv_table_slot(table, cell.column) && !csv_is_missing(cell.text))
            return false;
    return cell.column >= table->width;
}

/* An example is "Ann,pending" under "name,x", if only x is kept. Like the row below it, this line
 * has a label in a column that is left out. A row of units would have no label there, or would
 * stand above numbers. */
static bool is_labelled_as_a_row(const struct csv_table *table, const struct csv_line *line)
{
    char delimiter = table->guess.delimiter;
    struct csv_line next = *line;
    if (!table->header_is_laid_out || table->columns == table->width ||
        csv_row_extent(line->text, delimiter).cells < table->width || !csv_next_row(&next))
        return false;
    struct csv_cell cell = csv_cells(line->text, delimiter),
                    below = csv_cells(next.text, delimiter);
    while (csv_next_cell(&cell) && csv_next_cell(&below))
        if (!csv_table_slot(table, cell.column) && csv_span_size(cell.text) > 0 &&
            !csv_is_number(below.text))
            return true;
    return false;
}

static enum status refuse_level(const struct csv_table *table, const struct csv_line *line,
                                struct error *err)
{
    return error_set(
        err, STATUS_BAD_REQUEST,
        "line %" PRIu64 " (\"%s\") is ambiguous: it may be part of a header of several "
        "levels, as pandas writes; add ?skip=%" PRIu64 " if it is, or ?skip=%" PRIu64
        " if it is data",
        line->number, csv_excerpt(line->text).chars, table->levels.last_line, line->number - 1);
}

static enum status refuse_labelled(const struct csv_line *line, struct error *err)
{
    return error_set(err, STATUS_BAD_REQUEST,
                     "line %" PRIu64
                     " (\"%s\") has text in place of numbers; if it is a row, write "
                     "numbers, or nan for a missing value, and if it is part of the header, add "
                     "?skip=%" PRIu64,
                     line->number, csv_excerpt(line->text).chars, line->number + line->line_breaks);
}

enum status csv_table_try_header(struct csv_table *table, const struct csv_line *line, bool *out,
                                 struct error *err)
{
    char delimiter = table->guess.delimiter;
    uint64_t names = csv_count_names(line->text, delimiter);
    bool in_levels = line->number <= table->levels.last_line;
    if (in_levels && names == 0 && !table->options->skip_given)
        return refuse_level(table, line, err);
    *out = names > 0 && (in_levels || !is_row_of_missing_values(table, line));
    if (*out && !in_levels && is_labelled_as_a_row(table, line))
        return refuse_labelled(line, err);
    if (*out)
        csv_table_add_header(table, line, names);
    if (names > 0 || table->options->skip_given || table->names > 1)
        return STATUS_OK;

    uint64_t width = csv_row_extent(line->text, delimiter).last_filled;
    enum csv_numeric_header verdict = csv_judge_numeric_header(*line, delimiter);
    *out = verdict == CSV_IS_HEADER;
    if (*out)
        csv_table_add_header(table, line, width);
    if (verdict != CSV_MAY_BE_HEADER || table->names == width)
        return STATUS_OK;
    return error_set(err, STATUS_BAD_REQUEST,
                     "line %" PRIu64 " (\"%s\") is ambiguous: it may be a header that numbers the "
                     "columns, as pandas writes; add ?skip=%" PRIu64 " if it is, or ?skip=%" PRIu64
                     " if it is data",
                     line->number, csv_excerpt(line->text).chars, line->number, line->number - 1);
}
