/* The numbers and switches that settings hold, read from text. Errors name only the value: the
 * caller adds where it came from. */
#pragma once

#include <stdint.h>

#include "proto/base/error.h"

/* Digits, from 1 to `most`. */
MUST_USE enum status config_count_parse(const char *text, uint64_t most, uint64_t *out,
                                        struct error *err);

/* A number and an optional unit, from 1 to `most` bytes. K, KB and KiB all mean 1024, and so on. */
MUST_USE enum status config_size_parse(const char *text, uint64_t most, uint64_t *out,
                                       struct error *err);

/* Octal digits, as chmod takes them, up to 777. */
MUST_USE enum status config_mode_parse(const char *text, unsigned *out, struct error *err);

MUST_USE enum status config_switch_parse(const char *text, bool *out, struct error *err);
