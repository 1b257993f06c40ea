/* Splits CSV into lines and cells. */
#include "proto/csv_scan.h"

#include <stdio.h>

static const char no_break_space[] = "\xC2\xA0";

bool csv_span_take(struct csv_span *span, const char *prefix)
{
    const char *at = span->start;
    for (; *prefix; prefix++, at++)
        if (at == span->end || (*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at) != *prefix)
            return false;
    span->start = at;
    return true;
}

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
    static const char *const unmarked[] = {"#n/a", "#n/d", "#n/b", "#nv"};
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
    for (const char *at = row->start; row->end - at > 2; at++) {
        if (at[1] == '#' && is_blank(at[0]) && is_blank(at[2])) {
            row->end = at + 1;
            return;
        }
    }
}

static void classify(struct csv_line *line)
{
    struct csv_span text = {skip_any(line->text.start, line->text.end, " \t"), line->text.end};
    if (text.start < text.end && *text.start == '#' && !starts_with_error(text)) {
        line->kind = CSV_COMMENT;
        return;
    }
    drop_trailing_comment(&line->text);
    bool empty = skip_any(line->text.start, line->text.end, " \t,;|\"") == line->text.end;
    line->kind = empty ? CSV_EMPTY : CSV_ROW;
}

bool csv_next_line(struct csv_line *line)
{
    struct csv_span *rest = &line->rest;
    if (rest->start == rest->end)
        return false;
    line->text.start = rest->start;
    while (rest->start < rest->end && *rest->start != '\n' && *rest->start != '\r')
        rest->start++;
    line->text.end = rest->start;
    csv_span_take(rest, "\r");
    csv_span_take(rest, "\n");
    line->number++;
    classify(line);
    return true;
}

static void trim(struct csv_span *text)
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
    bool in_quotes = false;
    const char *at = rest.start;
    for (; at < rest.end; at++) {
        in_quotes ^= *at == '"';
        if (!in_quotes && (delimiter == ' ' ? is_blank(*at) : *at == delimiter))
            break;
    }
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
