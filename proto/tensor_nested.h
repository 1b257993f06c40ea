/* The elements of nested JSON arrays. Private to tensor_json_read.c. */
#pragma once

#include "proto/json.h"
#include "proto/tensor.h"

/* Checks that `value` is an element or a rectangular nest of them, and gives its shape and the
 * dtype that a bare tensor holds it in. */
MUST_USE enum status tensor_nested_survey(const struct json_document *document, const json_t *value,
                                          struct array_type *out, struct error *err);

/* Sets out->data, from malloc, to the elements of a surveyed value. The caller has set out->type,
 * with a shape of as many elements. Fails as tensor_convert_exact does, or for lack of memory. */
MUST_USE enum status tensor_nested_read(const struct json_document *document, const json_t *value,
                                        struct tensor *out, struct error *err);
