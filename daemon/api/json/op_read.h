/* Reads one op from JSON, by its declaration in proto/tables/ops.def. */
#pragma once

#include "api/json/field.h"

/* `others` are the object's keys that are not fields of the op: "op", and the job's own fields if
 * this op stands for the whole job. *out must start zeroed. An error's pointer is relative to
 * `object`. */
MUST_USE enum status op_read(const struct reader *reader, const json_t *object, struct keys others,
                             struct op *out, struct error *err);
