/* Tensors as JSON: {"dtype":"f32","shape":[2,2],"data":[[1,2],[3,4]]}. */
#pragma once

#include "proto/json/json.h"
#include "proto/tensor/tensor.h"

/* These two read `value`, a part of the document, as a tensor object or as a bare number, boolean
 * or nested array. NaN and the infinities are numbers, quoted or not, and null is NaN. Values reach
 * their dtype as numeral_store has it, or are refused.
 *
 * On success the caller frees out->data, which is never NULL, with free(). Nothing is allocated for
 * elements that the document does not hold. An error's pointer is relative to `value`. */

/* Leaves a bare tensor's dtype open: it is held as bool if all of its elements are, else as the
 * first of i64, u64 and f64 that holds them; one written with a point or an exponent needs f64,
 * unless their default dtype is an integer. *bare, unless NULL, says whether it was bare. */
MUST_USE enum status tensor_json_read(const struct json_document *document, const json_t *value,
                                      struct tensor *out, bool *bare, struct error *err);

/* Numbers that name no dtype take `dtype`. If that is DTYPE_NONE they take their default, and bare
 * booleans are bool. */
MUST_USE enum status tensor_json_read_as(const struct json_document *document, const json_t *value,
                                         enum dtype dtype, struct tensor *out, uint64_t *null_count,
                                         struct error *err);

/* Whether it has fields that a tensor object lacks, or objects in place of elements, as a data
 * frame's JSON does. */
bool tensor_json_is_foreign(const struct json_document *document, const json_t *value);

/* Reads and checks an array of extents, which is not deferred. The error's pointer is relative to
 * `value`. */
MUST_USE enum status tensor_json_read_shape(const json_t *value, struct shape *out,
                                            struct error *err);

enum tensor_encoding { TENSOR_ENCODING_JSON, TENSOR_ENCODING_BASE64 };

/* How many elements a tensor of this shape has as JSON, to check against a limit before writing it.
 * An empty array counts as one, since shape [1000000000,0] has no elements but a billion of
 * those. */
uint64_t tensor_json_count(const struct shape *shape);

/* Appends a tensor object. The elements need no alignment. */
void tensor_json_write(struct text *out, const struct tensor *tensor,
                       enum tensor_encoding encoding);

/* Appends only what tensor_json_write puts under "data". */
void tensor_json_write_data(struct text *out, const struct tensor *tensor);
