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

/* Not iconv, which is a library of its own in one of our builds and loadable modules in the other.
 * Each half of a surrogate pair becomes '?', which in a table of numbers loses nothing. */
static enum status convert_utf16(struct csv_span *text, struct text *converted, struct error *err)
{
    const unsigned char *from = (const unsigned char *)text->start;
    size_t size = csv_span_size(*text), high = from[0] == 0xFF;
    if (size % 2)
        return error_set(err, STATUS_BAD_REQUEST,
                         "the text starts as UTF-16, but is cut in the middle of a character; save "
                         "it again, and send it with curl -T");
    char *to = text_extend(converted, size / 2 * 3);
    if (!to)
        return error_set(err, STATUS_OUT_OF_MEMORY, "no memory to convert the text from UTF-16");
    for (size_t i = 0; i < size; i += 2) {
        unsigned unit = (unsigned)from[i + high] << 8 | from[i + !high];
        unit = unit >= 0xD800 && unit <= 0xDFFF ? '?' : unit;
        if (unit >= 0x800)
            *to++ = (char)(0xE0 | unit >> 12);
        if (unit >= 0x80)
            *to++ = (char)(unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3F) : 0xC0 | unit >> 6);
        *to++ = (char)(unit >= 0x80 ? 0x80 | (unit & 0x3F) : unit);
    }
    *text = (struct csv_span){converted->chars, to};
    return STATUS_OK;
}

enum status csv_decode(const char *bytes, size_t size, struct text *converted, struct csv_span *out,
                       struct error *err)
{
    *out = (struct csv_span){bytes, bytes + size};
    struct csv_span start = *out;
    if (csv_span_take(&start, "pk\3\4") || csv_span_take(&start, "\xD0\xCF\x11\xE0"))
        return error_set(err, STATUS_BAD_REQUEST,
                         "this is a workbook or an archive, not CSV; export the sheet as CSV");
    if (csv_span_take(&start, "\xFF\xFE") || csv_span_take(&start, "\xFE\xFF"))
        TRY(convert_utf16(out, converted, err));
    csv_span_take(out, "\xEF\xBB\xBF");
    if (csv_span_has(*out, '\0'))
        return error_set(err, STATUS_BAD_REQUEST,
                         "this holds a NUL byte, so it is not CSV in UTF-8, or in UTF-16 with a "
                         "BOM; save it as one of those");
    return STATUS_OK;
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
