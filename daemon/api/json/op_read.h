/* One op, from JSON, by the table in proto/tables/ops.def. */
#pragma once

#include "api/json/field.h"

/* `others` are the object's keys that are not fields of the op: "op", and the job's own where one
 * op stands for the job. *out starts zeroed. An error's pointer is relative to `object`. */
MUST_USE enum status op_read(const struct reader *reader, const json_t *object, struct keys others,
                             struct op *out, struct error *err);

/* An array of at least one op, counted against the reader's budget. */
MUST_USE enum status op_read_list(const struct reader *reader, const json_t *list,
                                  const struct ops **out, struct error *err);
