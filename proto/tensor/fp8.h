/* The 8-bit floats that models are stored in. No buffer holds them: they are widened on upload. */
#pragma once

#include <stdint.h>

struct fp8_format;

/* By its name in safetensors, such as F8_E4M3. NULL if there is none. */
const struct fp8_format *fp8_find(const char *name);

const char *fp8_name(const struct fp8_format *format);

/* Exact. */
float fp8_to_float(const struct fp8_format *format, uint8_t bits);
