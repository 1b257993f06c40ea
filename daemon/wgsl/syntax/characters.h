/* How WGSL classes the characters of its source. Each takes text that ends with a NUL. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/device/interface.h"

/* Each gives the bytes in the thing that starts the text, or 0 if it is something else. */
size_t wgsl_line_break_size(const char *text);
size_t wgsl_blank_size(const char *text);
size_t wgsl_word_size(const char *text);

/* Sets the line and column of a place, up to which the source must be UTF-8. */
void wgsl_locate(const char *source, uint32_t at, struct diagnostic *out);
