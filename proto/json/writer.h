/* Writes JSON straight into a text, with no tree in between, and puts in the commas.
 *
 * Each function takes the key of the member to write. The key is NULL for an item of an array, for
 * the outermost value, and for the value that follows json_write_key. As with any text, check
 * `failed` once, at the end. */
#pragma once

#include <jansson.h>

#include "proto/tensor/shape.h"
#include "proto/text/text.h"

void json_write_object(struct text *out, const char *key);
void json_write_object_end(struct text *out);
void json_write_array(struct text *out, const char *key);
void json_write_array_end(struct text *out);

/* Starts a member or an item, whose value the caller writes next. */
void json_write_key(struct text *out, const char *key);

/* A NULL value is written as null. Bytes that are not UTF-8 become '?'. */
void json_write_string(struct text *out, const char *key, const char *value);
void json_write_strings(struct text *out, const char *key, const char *const *values, size_t count);
void json_write_bool(struct text *out, const char *key, bool value);
void json_write_count(struct text *out, const char *key, uint64_t value);
void json_write_integer(struct text *out, const char *key, int64_t value);
void json_write_shape(struct text *out, const char *key, const struct shape *shape);

/* Writes millionths / 1e6 exactly: 1500 gives 0.0015. */
void json_write_millionths(struct text *out, const char *key, uint64_t millionths);
/* Writes a finite measurement to nine digits. */
void json_write_real(struct text *out, const char *key, double value);
/* Writes the fewest digits that read back as the same double, and never an integer: 2.0, "NaN". */
void json_write_exact(struct text *out, const char *key, double value);

/* Copies a value that is JSON already. */
void json_write_raw(struct text *out, const char *key, const char *json, size_t size);
/* Writes one of jansson's trees, with its reals to 15 digits. */
void json_write_tree(struct text *out, const char *key, const json_t *tree);
