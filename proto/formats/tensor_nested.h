/* The elements of nested JSON arrays. Private to tensor_json_read.c. */
#pragma once

#include "proto/json/outline.h"
#include "proto/tensor/tensor.h"

/* These read an element, or a rectangular nest of them, from its text. They set all of *out, whose
 * data is from malloc. */

/* Into `dtype`, or the default for the values if that is DTYPE_NONE. Counts the nulls. */
MUST_USE enum status tensor_nested_read(const struct json_span *text, enum dtype dtype,
                                        struct tensor *out, uint64_t *null_count,
                                        struct error *err);

/* Reads into the dtype that tensor_json_read describes for a bare tensor. */
MUST_USE enum status tensor_nested_hold(const struct json_span *text, struct tensor *out,
                                        struct error *err);

/* Whether it has booleans, and no other elements. */
bool tensor_nested_is_bool(const struct json_span *text);
