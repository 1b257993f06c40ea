/* Refuses a CSV table that was read without a fault, but could also have been read another way. */
#include <inttypes.h>

#include "api/formats/csv/table.h"

static enum status refuse(struct csv_place place, const char *doubt, struct error *err)
{
    return error_set(err, STATUS_BAD_REQUEST, "line %" PRIu64 ": \"%s\" is ambiguous; add %s",
                     place.line, csv_excerpt(place.text).chars, doubt);
}

/* Returns how many names stand right above the numbers, or 0. They tell how wide the table should
 * be. */
static uint64_t names_above(const struct csv_table *table)
{
    return table->header_end + 1 == table->first_row.line ? table->names : 0;
}

/* R's write.table, and pandas with sep=" ", give the row numbers no cell in the header. */
static bool lacks_name_for_row_numbers(const struct csv_table *table)
{
    return !table->options->columns && table->names + 1 == table->width && table->rows_are_numbered;
}

/* One name may be a title, and names may hold spaces, so neither case tells anything. */
static enum status check_names(const struct csv_table *table, struct error *err)
{
    uint64_t names = names_above(table);
    if (names > 1 && lacks_name_for_row_numbers(table))
        return refuse(
            table->first_row,
            phrase("?columns=2- if the first column only numbers the rows, or ?skip=%" PRIu64
                   " if it is data",
                   table->header_end)
                .chars,
            err);
    bool lacks_one = table->options->columns && names + 1 == table->width;
    if (names < 2 || names == table->width || table->guess.delimiter == ' ' || lacks_one)
        return STATUS_OK;
    return error_set(err, STATUS_BAD_REQUEST,
                     "line %" PRIu64 " (\"%s\") names %" PRIu64
                     " columns, but the rows have numbers "
                     "in %" PRIu64 "; look for an empty column or a delimiter inside numbers, or "
                     "add ?skip=%" PRIu64 " if the rows are right",
                     table->header.line, csv_excerpt(table->header.text).chars, names, table->width,
                     table->header_end);
}

/* "1,2" is two cells, unless something in the table suggests that it is one number. */
static enum status check_commas_part_cells(const struct csv_table *table, struct error *err)
{
    if (table->guess.delimiter != ',' || table->width < 2 || names_above(table) == table->width)
        return STATUS_OK;
    const struct csv_commas *commas = &table->commas;
    if (!commas->not_thousands)
        return refuse(table->first_row,
                      "?delimiter=comma if commas part cells, ?decimal=comma if they start "
                      "fractions, or ?delimiter=tab&decimal=point if they part thousands",
                      err);
    if (!commas->not_fractions && (commas->leading_zero || names_above(table) == 1))
        return refuse(table->first_row,
                      "?delimiter=comma if commas part cells, or ?decimal=comma if they start "
                      "fractions",
                      err);
    return STATUS_OK;
}

/* Where a point parts thousands, spreadsheets write semicolons or tabs. Else a point is trusted. */
static enum status check_mark(const struct csv_table *table, struct error *err)
{
    char delimiter = table->guess.delimiter;
    if (table->mark && !table->mark_is_sure && (table->mark == ',' || strchr(";\t", delimiter)))
        return refuse(table->first_mark,
                      table->mark == ','
                          ? "?decimal=comma if it is a fraction, or ?decimal=point for thousands"
                          : "?decimal=point if it is a fraction, or ?decimal=comma for thousands",
                      err);
    if (table->bare_comma.line && table->delimiter_guessed &&
        (delimiter == ' ' || table->width == 1))
        return refuse(table->bare_comma,
                      "?decimal=comma if it is a fraction, or ?delimiter=comma if it is two cells",
                      err);
    return STATUS_OK;
}

/* Only its label tells a row of totals from the others, and labels are left out. */
static enum status check_last_row(const struct csv_table *table, struct error *err)
{
    static const char *const labels[] = {"total", "totals", "total:", "grand total"};
    struct csv_cell cell = csv_cells(table->last_row.text, table->guess.delimiter);
    while (table->rows > 1 && csv_next_cell(&cell))
        if (csv_span_is_among(cell.text, labels, COUNT_OF(labels)))
            return error_set(
                err, STATUS_BAD_REQUEST,
                "line %" PRIu64 " (\"%s\") seems to be the total of the rows above; "
                "remove it or start it with \"## \", or change its label if it is data",
                table->last_row.line, csv_excerpt(table->last_row.text).chars);
    return STATUS_OK;
}

enum status csv_table_check_ambiguity(const struct csv_table *table, struct error *err)
{
    if (table->rows == 0)
        return STATUS_OK;
    TRY(check_names(table, err));
    TRY(check_last_row(table, err));
    if (table->delimiter_guessed)
        TRY(check_commas_part_cells(table, err));
    return table->options->decimal ? STATUS_OK : check_mark(table, err);
}
