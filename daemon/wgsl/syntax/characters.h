/* Classifies the characters of WGSL source. Each function takes text that ends with a NUL. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/device/interface.h"

/* Each returns the size in bytes of what it looks for at the start of the text, or 0. */
size_t wgsl_line_break_size(const char *text);
size_t wgsl_blank_size(const char *text);
size_t wgsl_word_size(const char *text);

/* Sets the line and column of a position. The source must be UTF-8 up to there. */
void wgsl_locate(const char *source, uint32_t at, struct diagnostic *out);
