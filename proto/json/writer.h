/* Writes JSON straight into a text, with no tree in between, and puts in the commas. The key is
 * NULL for an array's item and for the outermost value. */
#pragma once

#include "proto/tensor/shape.h"
#include "proto/text/text.h"

void write_object(struct text *out, const char *key);
void write_object_end(struct text *out);
void write_array(struct text *out, const char *key);
void write_array_end(struct text *out);

/* Starts a value that the caller appends. */
void write_key(struct text *out, const char *key);

/* NULL gives null. */
void write_string(struct text *out, const char *key, const char *value);
void write_count(struct text *out, const char *key, uint64_t value);
void write_integer(struct text *out, const char *key, int64_t value);
/* Exactly: 1500 gives 0.0015. */
void write_millionths(struct text *out, const char *key, uint64_t millionths);
/* A finite measurement, to nine digits. */
void write_real(struct text *out, const char *key, double value);
void write_bool(struct text *out, const char *key, bool value);
void write_shape(struct text *out, const char *key, const struct shape *shape);
void write_strings(struct text *out, const char *key, const char *const *values, size_t count);
