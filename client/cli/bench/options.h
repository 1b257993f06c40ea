/* The options of gpuctl bench, by the table in proto/tables/suites.def. */
#pragma once

#include <gpuserve.h>

#include "cli/core/args.h"
#include "proto/bench/suite.h"

/* Reads those that the command has. `size` is the operand SIZE, or NULL. *out borrows the words. */
MUST_USE enum outcome bench_read_options(const struct args *args, const char *suite,
                                         const char *size, struct bench_options *out);

/* Adds the op that runs the suite in the daemon. */
void bench_add_op(gpuserve_ops *ops, const struct bench_options *given);

/* The part of --help that lists the suites. */
void bench_print_suites(void);
