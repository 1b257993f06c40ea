/* Text within HTML or SVG. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "proto/base/attributes.h"

/* Writes formatted text, escaped so that it cannot become markup and is valid in XML. */
void markup_text(FILE *file, const char *format, ...) PRINTF_LIKE(2, 3);
void markup_vtext(FILE *file, const char *format, va_list list) PRINTF_LIKE(2, 0);
