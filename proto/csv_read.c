/* Goes through the lines of a CSV text: what to skip, and where the table starts. */
#include <inttypes.h>
#include <stdio.h>

#include "proto/csv_table.h"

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

static void report_header(struct csv_report *report, struct csv_span line)
{
    size_t size = csv_span_size(line), most = sizeof report->header;
    snprintf(report->header, most, "%.*s", (int)(size < most ? size : most), line.start);
    report->header_lines++;
}

/* Drops the lines that were asked for, and one that declares the delimiter. */
static enum status start_table(struct csv_table *table, struct csv_line *line,
                               struct csv_report *report, struct error *err)
{
    const struct csv_options *options = table->options;
    struct csv_line first = *line;
    char delimiter = (char)(csv_next_line(&first) ? csv_declared_delimiter(first.text) : 0);
    uint64_t skip = delimiter && options->skip == 0 ? 1 : options->skip;
    while (line->number < skip && csv_next_line(line))
        report_header(report, line->text);

    if (options->delimiter)
        delimiter = options->delimiter;
    if (delimiter && (delimiter == '.' || !csv_mark_name(delimiter)))
        return error_set(err, STATUS_BAD_REQUEST,
                         "line 1 (\"%s\") declares a delimiter other than a comma, semicolon, tab, "
                         "space or pipe; save the file with one of those",
                         csv_excerpt(first.text).chars);
    table->delimiter_guessed = !delimiter;
    table->guess = csv_guess_table(*line, delimiter, options->decimal);
    return STATUS_OK;
}

/* No row holds only numbers, so to skip lines would not help. */
static enum status blame_column(const struct csv_table *table, const struct csv_line *line,
                                struct error *err)
{
    char delimiter = table->guess.delimiter;
    for (struct csv_cell cell = csv_cells(line->text, delimiter); csv_next_cell(&cell);)
        if (csv_count_names(cell.text, delimiter) > 0)
            return error_set(err, STATUS_BAD_REQUEST,
                             "line %" PRIu64 ", column %" PRIu64
                             ": \"%s\" is text, and a buffer holds "
                             "only numbers; a column of text must be removed from the file",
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
        return blame_column(table, line, err);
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

static enum status check_first_row(const struct csv_table *table, const struct csv_line *line,
                                   struct error *err)
{
    if (table->options->skip_given || table->names > 1 ||
        !csv_has_numbers_for_names(*line, table->guess.delimiter, table->options->decimal))
        return STATUS_OK;
    return error_set(err, STATUS_BAD_REQUEST,
                     "line %" PRIu64 " (\"%s\") may be a header that numbers the columns; add "
                     "?skip=%" PRIu64 " if it is, or ?skip=%" PRIu64 " if it is data",
                     line->number, csv_excerpt(line->text).chars, line->number, line->number - 1);
}

static enum status read_row(struct csv_table *table, const struct csv_line *line,
                            struct csv_report *report, struct error *err)
{
    char delimiter = table->guess.delimiter;
    if (table->rows == 0) {
        uint64_t names = csv_count_names(line->text, delimiter);
        if (names > 0) {
            table->header = (struct csv_place){line->number, line->text};
            table->names = names;
            report_header(report, line->text);
            return STATUS_OK;
        }
        TRY(check_first_row(table, line, err));
    }
    if (csv_table_add_row(table, line, err) == STATUS_OK)
        return STATUS_OK;
    return csv_count_names(line->text, delimiter) > 0 ? refuse_text(table, line, err)
                                                      : suggest_skip(table, line, err);
}

/* In a table of one column, pandas writes a missing value as a pair of quotes. */
static bool is_missing_value(const struct csv_table *table, const struct csv_line *line)
{
    static const char *const quotes[] = {"\"\""};
    bool in_column = table->rows > 0 ? table->columns == 1
                                     : table->guess.delimiter == ' ' &&
                                           line->number + 1 == table->guess.first_line;
    return in_column && csv_span_is_among(line->text, quotes, COUNT_OF(quotes));
}

static enum status read_lines(struct csv_table *table, struct csv_span text,
                              struct csv_report *report, struct error *err)
{
    struct csv_line line = {.rest = text};
    TRY(start_table(table, &line, report, err));
    while (csv_next_line(&line)) {
        if (line.kind == CSV_ROW || is_missing_value(table, &line))
            TRY(read_row(table, &line, report, err));
        else if (line.kind == CSV_COMMENT)
            report->comment_lines++;
        else
            report->empty_lines++;
    }
    return csv_table_check_doubts(table, err);
}

static struct shape shape_of(const struct csv_table *table)
{
    struct shape shape = {0};
    if (table->rows != 1)
        shape.dims[shape.rank++] = table->rows;
    if (table->columns > 1)
        shape.dims[shape.rank++] = table->columns;
    return shape;
}

static enum status check_is_text(struct csv_span text, struct error *err)
{
    struct csv_span start = text;
    if (csv_span_take(&start, "pk\3\4") || csv_span_take(&start, "\xD0\xCF\x11\xE0"))
        return error_set(err, STATUS_BAD_REQUEST,
                         "this is a workbook or an archive, not CSV; export the sheet as CSV");
    if (csv_span_has(text, '\0'))
        return error_set(err, STATUS_BAD_REQUEST,
                         "this holds a NUL byte, so it is not CSV in UTF-8; save it as that, or "
                         "name its encoding, as in ?charset=utf-16le");
    return STATUS_OK;
}

enum status csv_read(const char *bytes, size_t size, const struct csv_options *options,
                     struct tensor *out, struct csv_report *report, struct error *err)
{
    *report = (struct csv_report){0};
    struct csv_table table = {.options = options, .mark = options->decimal};
    struct csv_span text = {bytes, bytes + size};
    TRY(check_is_text(text, err));
    enum status status = read_lines(&table, text, report, err);
    if (status != STATUS_OK) {
        text_free(&table.elements);
        return status;
    }
    report->delimiter = table.guess.delimiter;
    report->decimal = (char)(table.mark ? table.mark : '.');
    *out = (struct tensor){{options->dtype, shape_of(&table)}, table.elements.chars};
    return STATUS_OK;
}
