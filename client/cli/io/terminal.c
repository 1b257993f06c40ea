/* Prints text that may have come from a daemon or a file name, so that it cannot drive a terminal.
 */
#include "cli/io/terminal.h"

#include <stdlib.h>
#include <string.h>

#include "cli/io/need.h"
#include "proto/base/utf8.h"
#include "proto/json/writer.h"

static bool is_unsafe(unsigned code)
{
    bool controls = code < 0x20 || (code >= 0x7f && code <= 0x9f);
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return controls || reorders || code == 0xfffe || code == 0xffff; /* XML refuses these two. */
}

static void escape(struct text *out, const char *string, bool is_json)
{
    text_append(out, "");
    while (*string) {
        size_t size = utf8_char_size(string);
        if (size == 0)
            text_append(out, "?");
        else if (is_json && strchr("\t\n\r", *string)) /* Only ever between tokens. */
            text_append(out, string[1] ? " " : "");
        else if (is_unsafe(utf8_code_point(string)))
            text_printf(out, "\\u%04x", utf8_code_point(string));
        else
            text_append_bytes(out, string, size);
        string += size ? size : 1;
    }
    need_memory(!out->failed);
}

static void print(FILE *file, const char *string, bool is_json, const char *end)
{
    struct text safe = {0};
    escape(&safe, string, is_json);
    fprintf(file, "%s%s", safe.chars, end);
    text_free(&safe);
}

void terminal_escape(struct text *out, const char *string)
{
    escape(out, string, false);
}

void terminal_print(FILE *file, const char *string)
{
    print(file, string, false, "");
}

void terminal_vline(FILE *file, const char *format, va_list list)
{
    char *line = need_vformat(format, list);
    print(file, line, false, "\n");
    free(line);
}

void terminal_line(FILE *file, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    terminal_vline(file, format, list);
    va_end(list);
}

void terminal_json_text(FILE *file, const char *json)
{
    print(file, json, true, "\n");
}

void terminal_json_finish(FILE *file, struct text *json)
{
    need_memory(!json->failed);
    terminal_json_text(file, json->chars);
    text_free(json);
}

void terminal_json(FILE *file, const json_t *value)
{
    struct text json = {0};
    json_write_tree(&json, NULL, value);
    terminal_json_finish(file, &json);
}
