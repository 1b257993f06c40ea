/* Reads a benchmark job's options from JSON. Any thread may call it. */
#pragma once

#include "api/json/field.h"
#include "proto/bench/suite.h"

#define BENCH_OP "bench"

/* Works as op_read does. `others` are the keys that the caller reads itself. */
MUST_USE enum status bench_read_options(const struct reader *reader, const json_t *object,
                                        struct keys others, struct bench_options *out,
                                        struct error *err);
