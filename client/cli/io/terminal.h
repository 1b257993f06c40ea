/* Prints text that may have come from a daemon or a file name, so that it cannot drive a terminal.
 * Control characters, and those that reorder a line, come out as \uXXXX. */
#pragma once

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>

#include "proto/text/text.h"

/* Appends the string as it would be printed. */
void terminal_escape(struct text *out, const char *string);

/* A failed write shows in ferror(file). */
void terminal_print(FILE *file, const char *string);
void terminal_line(FILE *file, const char *format, ...) PRINTF_LIKE(2, 3);
void terminal_vline(FILE *file, const char *format, va_list list) PRINTF_LIKE(2, 0);

/* Prints JSON on one line, with unsafe characters escaped so that its meaning stays the same. */
void terminal_json_text(FILE *file, const char *json);
/* The same, and then frees the text. */
void terminal_json_finish(FILE *file, struct text *json);
void terminal_json(FILE *file, const json_t *value);
