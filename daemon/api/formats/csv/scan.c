/* Splits CSV into lines and cells. */
#include "api/formats/csv/scan.h"

#include <stdio.h>

#include "proto/base/utf8.h"

static const char no_break_space[] = "\xC2\xA0";

bool csv_span_is_among(struct csv_span span, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct csv_span rest = span;
        if (csv_span_take(&rest, words[i]) && rest.start == rest.end)
            return true;
    }
    return false;
}

struct csv_excerpt csv_excerpt(struct csv_span span)
{
    struct csv_excerpt out;
    size_t size = csv_span_size(span), most = sizeof out.chars - sizeof "...";
    snprintf(out.chars, sizeof out.chars, "%.*s%s", (int)(size < most ? size : most), span.start,
             size > most ? "..." : "");
    return out;
}

const char *csv_charset_hint(struct csv_span span)
{
    enum { LONGEST_CHARACTER = 4 };
    struct csv_excerpt excerpt = csv_excerpt(span);
    /* The excerpt may end within a character. */
    const char *end = excerpt.chars + sizeof excerpt.chars - sizeof "..." - LONGEST_CHARACTER;
    for (const char *at = excerpt.chars; at < end && *at; at += utf8_char_size(at))
        if (utf8_char_size(at) == 0)
            return "; it is not UTF-8, so add ?charset=";
    return "";
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static const char *skip_any(const char *at, const char *end, const char *set)
{
    while (at < end && strchr(set, *at))
        at++;
    return at;
}

/* A formula's error, such as #N/A, #DIV/0! or #WERT!, and the ### of a narrow column. Taking one
 * for a comment would lose its row. */
static bool starts_with_error(struct csv_span text)
{
    static const char *const unmarked[] = {"#n/a", "#na", "#n/d", "#n/b", "#nv"};
    struct csv_span cell = {text.start, text.start};
    while (cell.end < text.end && !strchr(" \t,;|", *cell.end))
        cell.end++;
    if (skip_any(cell.start, cell.end, "#") == cell.end)
        return csv_span_size(cell) > 1 && cell.end < text.end && *cell.end != ' ';
    return (csv_span_size(cell) > strlen("#!") && strchr("!?", cell.end[-1])) ||
           csv_span_is_among(cell, unmarked, COUNT_OF(unmarked));
}

/* Only a # with blanks on both sides starts one, so that a cell such as #N/A stays a cell. */
static void drop_trailing_comment(struct csv_span *row)
{
    if (!csv_span_has(*row, '#'))
        return;
    bool in_quotes = false;
    for (const char *at = row->start; row->end - at > 2; at++) {
        in_quotes ^= *at == '"';
        if (at[1] == '#' && is_blank(at[0]) && is_blank(at[2]) && !in_quotes) {
            row->end = at + 1;
            return;
        }
    }
}

static bool is_comment(struct csv_span line)
{
    while (line.start < line.end && is_blank(*line.start))
        line.start++;
    return line.start < line.end && *line.start == '#' && !starts_with_error(line);
}

static const char *find_line_end(const char *at, const char *end)
{
    while (at < end && *at != '\n' && *at != '\r')
        at++;
    return at;
}

/* The quote that closes a cell, passing over doubled ones; or NULL. */
static const char *find_closing_quote(const char *opening, const char *end)
{
    const char *at = opening + 1;
    while ((at = memchr(at, '"', (size_t)(end - at))) && end - at > 1 && at[1] == '"')
        at += 2;
    return at;
}

/* Python's csv module ends lines with CR CR LF on Windows. */
static void take_line_break(struct csv_span *rest)
{
    if (!csv_span_take(rest, "\r\r\n")) {
        csv_span_take(rest, "\r");
        csv_span_take(rest, "\n");
    }
}

/* Carries the line on through each quoted cell that holds line breaks. The delimiter may not be
 * known yet, so the quotes must stand beside any delimiter. Other quotes are plain text. */
static void join_quoted_lines(struct csv_line *line, const char *end)
{
    static const char boundaries[] = ",;|\t \r\n";
    struct csv_span *text = &line->text;
    for (const char *at = text->start; (at = memchr(at, '"', (size_t)(text->end - at))); at++) {
        bool opens = at == text->start || strchr(boundaries, at[-1]);
        const char *closing = opens ? find_closing_quote(at, end) : NULL;
        if (!closing || (closing + 1 < end && !strchr(boundaries, closing[1])))
            continue;
        for (at = closing; text->end < closing; line->line_breaks++) {
            struct csv_span rest = {text->end, end};
            take_line_break(&rest);
            text->end = find_line_end(rest.start, end);
        }
    }
}

bool csv_next_line(struct csv_line *line)
{
    struct csv_span *rest = &line->rest, *text = &line->text;
    if (rest->start == rest->end)
        return false;
    line->number += 1 + line->line_breaks;
    line->line_breaks = 0;
    *text = (struct csv_span){rest->start, find_line_end(rest->start, rest->end)};
    line->kind = is_comment(*text) ? CSV_COMMENT : CSV_ROW;
    if (line->kind == CSV_ROW)
        join_quoted_lines(line, rest->end);
    line->whole = *text;
    rest->start = text->end;
    take_line_break(rest);
    if (line->kind == CSV_COMMENT)
        return true;
    drop_trailing_comment(text);
    if (skip_any(text->start, text->end, " \t,;|\"") == text->end)
        line->kind = CSV_EMPTY;
    return true;
}

static inline void trim(struct csv_span *text)
{
    size_t wide = strlen(no_break_space);
    while (csv_span_take(text, " ") || csv_span_take(text, "\t") ||
           csv_span_take(text, no_break_space))
        continue;
    while (text->start < text->end) {
        if (is_blank(text->end[-1]))
            text->end--;
        else if (csv_span_size(*text) >= wide && !memcmp(text->end - wide, no_break_space, wide))
            text->end -= wide;
        else
            break;
    }
}

static const char *find_cell_end(struct csv_span rest, char delimiter)
{
    const char *at = rest.start;
    while (at < rest.end && is_blank(*at) && *at != delimiter)
        at++;
    if (at < rest.end && *at == '"') {
        const char *closing = find_closing_quote(at, rest.end);
        at = closing ? closing : rest.end;
    }
    while (at < rest.end && *at != delimiter && (delimiter != ' ' || *at != '\t'))
        at++;
    return at;
}

bool csv_next_cell(struct csv_cell *cell)
{
    if (cell->last)
        return false;
    struct csv_span *rest = &cell->rest, *text = &cell->text;
    if (cell->delimiter == ' ')
        trim(rest);
    *text = (struct csv_span){rest->start, find_cell_end(*rest, cell->delimiter)};
    cell->last = text->end == rest->end;
    rest->start = text->end + !cell->last;
    cell->column++;

    trim(text);
    cell->quoted = csv_span_size(*text) >= 2 && *text->start == '"' && text->end[-1] == '"';
    if (cell->quoted) {
        *text = (struct csv_span){text->start + 1, text->end - 1};
        trim(text);
    }
    return true;
}

struct csv_extent csv_row_extent(struct csv_span row, char delimiter)
{
    struct csv_extent extent = {0};
    for (struct csv_cell cell = csv_cells(row, delimiter); csv_next_cell(&cell); extent.cells++) {
        if (cell.text.start < cell.text.end) {
            extent.filled++;
            extent.last_filled = cell.column;
        }
        extent.leading_empty += extent.filled == 0;
    }
    return extent;
}
