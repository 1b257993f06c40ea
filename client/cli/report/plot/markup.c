/* Escapes text for HTML and SVG: first the characters that are unsafe on a terminal, and then those
 * that markup gives a meaning to. */
#include "cli/report/plot/markup.h"

#include <string.h>

#include "cli/io/need.h"
#include "cli/io/terminal.h"

void markup_vtext(FILE *file, const char *format, va_list list)
{
    char *raw = need_vformat(format, list);
    struct text text = {0};
    terminal_escape(&text, raw);
    for (const char *at = text.chars; *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(file, "&#%d;", *at);
        else
            fputc(*at, file);
    }
    text_free(&text);
    free(raw);
}

void markup_text(FILE *file, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    markup_vtext(file, format, list);
    va_end(list);
}
