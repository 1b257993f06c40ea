/* Decides, at a table's first row, how wide the table is and which of its columns are kept. */
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "api/formats/csv/table.h"

/* Empty cells at the end of every row are trailing delimiters, unless the header names them. */
static uint64_t find_width(const struct csv_table *table, struct csv_line line)
{
    char delimiter = table->guess.delimiter;
    struct csv_extent first = csv_row_extent(line.text, delimiter);
    uint64_t names = table->names;
    if (table->options->columns && table->header.line)
        names = table->header_extent.last_filled;
    uint64_t width = names > first.last_filled && names <= first.cells ? names : first.last_filled;
    while (width < first.cells && csv_next_line(&line)) {
        uint64_t filled =
            line.kind == CSV_ROW ? csv_row_extent(line.text, delimiter).last_filled : 0;
        if (filled > width && filled <= first.cells)
            width = filled;
    }
    return width;
}

/* pandas and R leave the header empty above the row labels. */
static uint64_t count_index_columns(const struct csv_table *table)
{
    if (table->first_column_is_named)
        return 0;
    struct csv_extent header = table->header_extent;
    bool has_gaps = header.leading_empty + header.filled != header.last_filled;
    return has_gaps || header.filled == 0 ? 0 : header.leading_empty;
}

/* One item of ?columns=: a name, or a run of columns. */
struct pick {
    struct csv_span text;
    bool is_name;
    uint64_t first, last; /* From 1. For a name, 0 until it is found. */
    size_t order;
    bool any_case; /* No name in the header is spelled just so. */
};

/* Gives 0 for no digits. */
static uint64_t take_position(struct csv_span *text)
{
    uint64_t value = 0;
    for (; text->start < text->end && *text->start >= '0' && *text->start <= '9'; text->start++)
        if (value < UINT32_MAX)
            value = value * 10 + (uint64_t)(*text->start - '0');
    return value;
}

/* A number beyond the table's width, such as a year, can only be a name. */
static struct pick read_pick(const struct csv_cell *item, uint64_t width)
{
    struct csv_span rest = item->text;
    struct pick pick = {.text = item->text, .order = item->column};
    pick.first = pick.last = take_position(&rest);
    bool has_digits = rest.start > item->text.start;
    if (has_digits && csv_span_take(&rest, "-"))
        pick.last = rest.start == rest.end ? width : take_position(&rest);
    pick.is_name = item->quoted || !has_digits || rest.start < rest.end || pick.last > width ||
                   pick.first > pick.last;
    if (pick.is_name)
        pick.first = pick.last = 0;
    return pick;
}

static int compare_names(const void *a, const void *b)
{
    const struct pick *left = a, *right = b;
    size_t left_size = csv_span_size(left->text), right_size = csv_span_size(right->text);
    if (left->is_name != right->is_name)
        return left->is_name ? -1 : 1;
    if (left->any_case != right->any_case)
        return left->any_case ? 1 : -1;
    if (left_size != right_size)
        return left_size < right_size ? -1 : 1;
    return left->any_case ? strncasecmp(left->text.start, right->text.start, left_size)
                          : memcmp(left->text.start, right->text.start, left_size);
}

static int compare_order(const void *a, const void *b)
{
    const struct pick *left = a, *right = b;
    return (left->order > right->order) - (left->order < right->order);
}

static enum status match_header(const struct csv_table *table, struct pick *picks, size_t count,
                                bool any_case, struct error *err)
{
    qsort(picks, count, sizeof *picks, compare_names);
    for (size_t i = 1; i < count; i++)
        if (compare_names(&picks[i - 1], &picks[i]) == 0)
            return error_set(err, STATUS_BAD_REQUEST, "?columns= has \"%s\" twice; give it once",
                             csv_excerpt(picks[i].text).chars);
    struct csv_cell cell = csv_cells(table->header.text, table->guess.delimiter);
    while (table->header.line && csv_next_cell(&cell) && cell.column <= table->width) {
        struct pick key = {.text = cell.text, .is_name = true, .any_case = any_case};
        struct pick *pick = bsearch(&key, picks, count, sizeof *picks, compare_names);
        if (pick && pick->first)
            return error_set(err, STATUS_BAD_REQUEST,
                             "columns %" PRIu64 " and %" PRIu64 " are both named \"%s\"; give "
                             "?columns= the number of one",
                             pick->first, cell.column, csv_excerpt(cell.text).chars);
        if (pick)
            pick->first = pick->last = cell.column;
    }
    return STATUS_OK;
}

static enum status find_names(const struct csv_table *table, struct pick *picks, size_t count,
                              struct error *err)
{
    TRY(match_header(table, picks, count, false, err));
    for (size_t i = 0; i < count; i++)
        picks[i].any_case = picks[i].first == 0;
    TRY(match_header(table, picks, count, true, err));
    qsort(picks, count, sizeof *picks, compare_order);

    /* With fewer or more names than columns, a name may stand above the wrong one. */
    uint64_t names = table->header_extent.last_filled;
    for (size_t i = 0; i < count; i++)
        if (picks[i].is_name && picks[i].first && names != table->width)
            return error_set(err, STATUS_BAD_REQUEST,
                             "line %" PRIu64 " names %" PRIu64
                             " columns, but the rows have %" PRIu64
                             "; give ?columns= numbers in place of names",
                             table->header.line, names, table->width);
    return STATUS_OK;
}

static enum status refuse_pick(const struct csv_table *table, const struct pick *pick,
                               struct error *err)
{
    struct phrase header = phrase("a name from a header, which the table lacks");
    if (table->header.line)
        header =
            phrase("a name from line %" PRIu64 " (\"%s\")%s", table->header.line,
                   csv_excerpt(table->header.text).chars, csv_charset_hint(table->header.text));
    return error_set(err, STATUS_BAD_REQUEST,
                     "?columns= has \"%s\", which is neither a number from 1 to %" PRIu64 " nor %s",
                     csv_excerpt(pick->text).chars, table->width, header.chars);
}

static enum status assign_slots(struct csv_table *table, const struct pick *picks, size_t count,
                                struct error *err)
{
    for (const struct pick *pick = picks; pick < picks + count; pick++) {
        if (pick->first == 0)
            return refuse_pick(table, pick, err);
        for (uint64_t column = pick->first; column <= pick->last; column++) {
            if (table->slots[column - 1])
                return error_set(err, STATUS_BAD_REQUEST,
                                 "?columns= picks column %" PRIu64 " twice; pick it once", column);
            table->slots[column - 1] = (uint32_t)++table->columns;
        }
    }
    return STATUS_OK;
}

static enum status pick_columns(struct csv_table *table, struct error *err)
{
    const char *text = table->options->columns;
    struct csv_span list = {text, text + strlen(text)};
    size_t count = csv_row_extent(list, ',').cells;
    struct pick *picks = calloc(count, sizeof *picks);
    table->slots = table->width <= UINT32_MAX ? calloc(table->width, sizeof *table->slots) : NULL;
    if (!picks || !table->slots) {
        free(picks);
        return error_set(err, STATUS_OUT_OF_MEMORY, "no memory for the table's columns");
    }
    for (struct csv_cell item = csv_cells(list, ','); csv_next_cell(&item);)
        picks[item.column - 1] = read_pick(&item, table->width);
    enum status status = find_names(table, picks, count, err);
    if (status == STATUS_OK)
        status = assign_slots(table, picks, count, err);
    free(picks);
    return status;
}

enum status csv_table_lay_out(struct csv_table *table, uint64_t width, struct error *err)
{
    free(table->slots);
    table->slots = NULL;
    table->width = width;
    table->columns = table->index_columns = 0;
    if (table->options->columns)
        return pick_columns(table, err);
    if (table->levels.last_line && table->header_end == table->levels.last_line &&
        width > table->levels.index_columns)
        table->index_columns = table->levels.index_columns;
    else if (table->header_extent.last_filled == width)
        table->index_columns = count_index_columns(table);
    table->columns = width - table->index_columns;
    return STATUS_OK;
}

enum status csv_table_start(struct csv_table *table, const struct csv_line *row, struct error *err)
{
    table->first_row = (struct csv_place){row->number, row->text};
    table->rows_are_numbered = csv_rows_are_numbered(*row, table->guess.delimiter);
    table->rows_have_labels = !csv_is_number(csv_first_cell(row->text, table->guess.delimiter));
    uint64_t width = find_width(table, *row);
    enum status status = csv_table_lay_out(table, width ? width : 1, err);
    if (status != STATUS_BAD_REQUEST || row->text.end == row->whole.end)
        return status;
    return error_set(err, status,
                     "%s; on line %" PRIu64 ", \" # \" starts a comment, unless its cell is quoted",
                     err->detail, row->number);
}
