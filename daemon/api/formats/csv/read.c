/* Goes through the lines of a CSV text: what to skip, and where the table starts. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/formats/csv/number.h"
#include "api/formats/csv/table.h"
#include "proto/tensor/element_text.h"

const char *csv_mark_name(char mark)
{
    static const struct {
        char mark;
        const char *name;
    } marks[] = {{',', "comma"}, {';', "semicolon"}, {'\t', "tab"},
                 {' ', "space"}, {'|', "pipe"},      {'.', "point"}};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (marks[i].mark == mark)
            return marks[i].name;
    return NULL;
}

/* Drops the lines that were asked for, and one that declares the delimiter. */
static enum status start_table(struct csv_table *table, struct csv_line *line, struct error *err)
{
    const struct csv_options *options = table->options;
    struct csv_line first = *line;
    char delimiter = (char)(csv_next_line(&first) ? csv_declared_delimiter(first.text) : 0);
    uint64_t skip = delimiter && options->skip == 0 ? 1 : options->skip;
    if (options->delimiter)
        delimiter = options->delimiter;
    if (delimiter && (delimiter == '.' || !csv_mark_name(delimiter)))
        return error_set(err, STATUS_BAD_REQUEST,
                         "line 1 (\"%s\") declares a delimiter other than a comma, semicolon, tab, "
                         "space or pipe; save the file with one of those",
                         csv_excerpt(first.text).chars);
    table->delimiter_guessed = !delimiter;
    struct csv_line start = *line;
    while (start.number + start.line_breaks < skip && csv_next_line(&start))
        continue;
    table->guess = csv_guess_table(start, delimiter, options->decimal);
    table->levels = csv_guess_levels(*line, table->guess.delimiter);
    if (options->columns)
        table->guessed_width = csv_guess_width(start, table->guess.delimiter);
    while (line->number < start.number && csv_next_line(line))
        csv_table_add_header(table, line, 0);
    return STATUS_OK;
}

/* No row holds only numbers, so to skip lines would not help. */
static enum status refuse_text_column(const struct csv_table *table, const struct csv_line *line,
                                      struct error *err)
{
    char delimiter = table->guess.delimiter;
    for (struct csv_cell cell = csv_cells(line->text, delimiter); csv_next_cell(&cell);)
        if (csv_table_slot(table, cell.column) && csv_count_names(cell.text, delimiter) > 0)
            return error_set(err, STATUS_BAD_REQUEST,
                             "line %" PRIu64 ", column %" PRIu64
                             ": \"%s\" is text, and a buffer holds "
                             "only numbers; to leave out a column of text, pick the others by name "
                             "or number, as in ?columns=2-4,price",
                             line->number, cell.column, csv_excerpt(cell.text).chars);
    return err->status;
}

/* A fault in a table's first two rows may mean that it really starts later. */
static enum status suggest_skip(const struct csv_table *table, const struct csv_line *line,
                                struct error *err)
{
    if (err->status != STATUS_BAD_REQUEST || table->rows > 1 || (table->rows && table->header.line))
        return err->status;
    if (table->rows == 0 && table->guess.first_line == 0)
        return refuse_text_column(table, line, err);
    uint64_t skip = table->rows ? table->first_row.line : line->number;
    if (table->guess.first_line > skip)
        skip = table->guess.first_line - 1;
    return error_set(err, err->status,
                     "%s; or, if all up to line %" PRIu64 " is a header, add ?skip=%" PRIu64,
                     err->detail, skip, skip);
}

static enum status refuse_text(const struct csv_table *table, const struct csv_line *line,
                               struct error *err)
{
    return error_set(err, STATUS_BAD_REQUEST,
                     "line %" PRIu64 " (\"%s\") is text, below numbers that start on line %" PRIu64
                     "; remove it or start it with #, or add ?skip=%" PRIu64 " if the table "
                     "starts after it",
                     line->number, csv_excerpt(line->text).chars, table->first_row.line,
                     line->number);
}

static enum status read_row(struct csv_table *table, const struct csv_line *line, struct error *err)
{
    table->last_row = (struct csv_place){line->number, line->text};
    enum status status = csv_table_add_row(table, line, err);
    if (status != STATUS_BAD_REQUEST)
        return status;
    bool is_text = table->rows > 0 && csv_count_names(line->text, table->guess.delimiter) > 0;
    return is_text ? refuse_text(table, line, err) : suggest_skip(table, line, err);
}

/* Where a run of lines without numbers stands. */
enum gap { GAP_ABOVE_HEADER, GAP_BEFORE_ROWS, GAP_BETWEEN_ROWS, GAP_AFTER_ROWS };

/* Such a line may be a row of missing values or only a spacer, and the choice moves later rows. */
static enum status read_empty_line(struct csv_table *table, const struct csv_line *line,
                                   enum gap gap, struct error *err)
{
    char delimiter = table->guess.delimiter;
    bool has_cells = delimiter != ' ' && csv_span_has(line->text, delimiter);
    bool may_be_row =
        gap != GAP_ABOVE_HEADER && (has_cells || (table->width == 1 && gap != GAP_AFTER_ROWS));
    /* In a table of one column, pandas writes a missing value as a pair of quotes. */
    bool is_missing_value =
        gap != GAP_ABOVE_HEADER && table->width == 1 && !has_cells && csv_span_has(line->text, '"');
    enum csv_empty_rows choice = table->options->empty_rows;
    if (is_missing_value || (may_be_row && choice == CSV_EMPTY_ROWS_NAN))
        return csv_table_add_row(table, line, err);

    bool under_names = gap == GAP_BEFORE_ROWS && table->names > 1 && table->names == table->width;
    if (may_be_row && choice == CSV_EMPTY_ROWS_REFUSE && (gap == GAP_BETWEEN_ROWS || under_names))
        return error_set(err, STATUS_BAD_REQUEST,
                         "line %" PRIu64 " is an empty row inside the table, which is ambiguous; "
                         "add ?empty_rows=skip to drop such rows, or ?empty_rows=nan to keep them "
                         "as missing values",
                         line->number);
    table->report.empty_lines++;
    table->report.empty_rows += may_be_row;
    return STATUS_OK;
}

static bool keeps_only_values(const struct csv_table *table, struct csv_span row)
{
    for (struct csv_cell cell = csv_cells(row, table->guess.delimiter); csv_next_cell(&cell);)
        if (csv_table_slot(table, cell.column) && !csv_is_number(cell.text) &&
            !csv_is_missing(cell.text))
            return false;
    return true;
}

/* Where the first column is left out, it may hold text such as "#ff0000" or "# of orders". */
static bool comment_may_be_row(const struct csv_table *table, struct csv_span text, enum gap gap)
{
    char delimiter = table->guess.delimiter;
    struct csv_span rest = text;
    if (gap == GAP_ABOVE_HEADER || csv_table_slot(table, 1) || csv_span_take(&rest, "## ") ||
        csv_row_extent(text, delimiter).cells != table->width)
        return false;
    if (!csv_span_take(&rest, "# ") && (gap != GAP_BEFORE_ROWS || table->names > 1))
        return true;
    return table->rows_have_labels && keeps_only_values(table, text);
}

static enum status read_comment(struct csv_table *table, const struct csv_line *line, enum gap gap,
                                struct error *err)
{
    if (comment_may_be_row(table, line->text, gap))
        return error_set(err, STATUS_BAD_REQUEST,
                         "line %" PRIu64 " (\"%s\") is ambiguous; start it with \"## \" if it is "
                         "a comment, or quote its first cell if it is a row",
                         line->number, csv_excerpt(line->text).chars);
    table->report.comment_lines++;
    return STATUS_OK;
}

/* Reads the empty lines and comments that follow `line`, up to `end`. */
static enum status read_gap(struct csv_table *table, struct csv_line line, const char *end,
                            enum gap gap, struct error *err)
{
    while (line.rest.start < end && csv_next_line(&line))
        TRY(line.kind == CSV_COMMENT ? read_comment(table, &line, gap, err)
                                     : read_empty_line(table, &line, gap, err));
    return STATUS_OK;
}

/* In a table that may have text, " # " is part of a cell if the row is complete only with it. */
static void restore_false_comment(const struct csv_table *table, struct csv_line *line)
{
    char delimiter = table->guess.delimiter;
    if (line->text.end == line->whole.end || delimiter == ' ' ||
        !(table->options->columns || table->index_columns))
        return;
    bool is_laid_out = table->first_row.line || table->header_is_laid_out;
    uint64_t width = is_laid_out ? table->width : table->guessed_width;
    struct csv_extent whole = csv_row_extent(line->whole, delimiter);
    if (csv_row_extent(line->text, delimiter).cells < width && whole.last_filled <= width &&
        width <= whole.cells) {
        line->text = line->whole;
        line->kind = CSV_ROW;
    }
}

static enum status read_lines(struct csv_table *table, struct csv_span text, struct error *err)
{
    struct csv_line line = {.rest = text};
    TRY(start_table(table, &line, err));
    struct csv_line previous = line;
    while (csv_next_line(&line)) {
        restore_false_comment(table, &line);
        if (line.kind != CSV_ROW)
            continue;
        enum gap gap = GAP_BETWEEN_ROWS;
        if (!table->first_row.line) {
            bool is_header = false;
            TRY(csv_table_try_header(table, &line, &is_header, err));
            if (!is_header)
                TRY(csv_table_start(table, &line, err));
            gap = is_header ? GAP_ABOVE_HEADER : GAP_BEFORE_ROWS;
        }
        TRY(read_gap(table, previous, line.text.start, gap, err));
        if (gap != GAP_ABOVE_HEADER)
            TRY(read_row(table, &line, err));
        previous = line;
    }
    TRY(read_gap(table, previous, text.end, table->rows ? GAP_AFTER_ROWS : GAP_ABOVE_HEADER, err));
    return csv_table_check_ambiguity(table, err);
}

static struct shape shape_of(const struct csv_table *table)
{
    struct shape shape = {0};
    if (table->rows != 1)
        shape.dims[shape.rank++] = table->rows;
    if (table->rows > 0 && table->columns > 1)
        shape.dims[shape.rank++] = table->columns;
    return shape;
}

static enum status check_is_text(struct csv_span text, struct error *err)
{
    struct csv_span start = text;
    if (csv_span_take(&start, "pk\3\4") || csv_span_take(&start, "\xD0\xCF\x11\xE0"))
        return error_set(err, STATUS_BAD_REQUEST,
                         "this is a workbook or an archive, not CSV; export the sheet as CSV, or "
                         "unzip the archive and send the file inside");
    if (csv_span_has(text, '\0'))
        return error_set(err, STATUS_BAD_REQUEST,
                         "this holds a NUL byte, so it is not CSV in UTF-8; save it as that, or "
                         "name its encoding, as in ?charset=utf-16le");
    return STATUS_OK;
}

static enum status choose_dtype(const struct csv_table *table, enum dtype *out, struct error *err)
{
    TRY(dtype_default_choose(&table->default_dtype, out, err));
    uint64_t bits;
    if (dtype_kind(*out) == DTYPE_KIND_FLOAT || !table->nan_line ||
        !numeral_store(&table->default_dtype.beyond_f64, *out, &bits))
        return STATUS_OK;
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "line %" PRIu64 ", column %" PRIu64 " is a missing value, which %s cannot "
                     "hold, and f64 would change %s; fill it in or remove its row, or add "
                     "?dtype=f64 to get NaN and have the numbers rounded",
                     table->nan_line, table->nan_column, dtype_name(*out),
                     element_text(*out, &bits).chars);
}

/* With no dtype in the options it reads f32, and sets *wanted to the dtype that the values need. */
static enum status read_table(struct csv_span text, const struct csv_options *options,
                              struct tensor *out, enum dtype *wanted, struct csv_report *report,
                              struct error *err)
{
    *wanted = options->dtype == DTYPE_NONE ? DTYPE_F32 : options->dtype;
    struct csv_table table = {.options = options, .mark = options->decimal, .dtype = *wanted};
    enum status status = read_lines(&table, text, err);
    if (status == STATUS_OK && options->dtype == DTYPE_NONE)
        status = choose_dtype(&table, wanted, err);
    free(table.slots);
    if (status != STATUS_OK) {
        text_free(&table.elements);
        return status;
    }
    *report = table.report;
    report->rows = table.rows;
    report->delimiter = table.guess.delimiter;
    report->decimal = (char)(table.mark ? table.mark : '.');
    report->index_columns = table.rows ? table.index_columns : 0;
    *out = (struct tensor){.type = {table.dtype, shape_of(&table)}, .data = table.elements.chars};
    return STATUS_OK;
}

enum status csv_read(const char *bytes, size_t size, const struct csv_options *options,
                     struct tensor *out, struct csv_report *report, struct error *err)
{
    struct csv_span text = {bytes, bytes + size};
    TRY(check_is_text(text, err));
    struct csv_options again = *options;
    TRY(read_table(text, options, out, &again.dtype, report, err));
    if (again.dtype == out->type.dtype)
        return STATUS_OK;
    free(out->data);
    out->data = NULL;
    return read_table(text, &again, out, &(enum dtype){0}, report, err);
}
