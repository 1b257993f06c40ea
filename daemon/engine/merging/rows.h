/* Joins the arguments of several calls along their batch symbol, and splits the results again. */
#pragma once

#include "engine/execution/execution.h"

/* The arguments of one call of `rows` rows, which the calls fill in order. The rows that are left
 * over repeat the last, so that they can fail only if it does. Everything is copied to `arena`. */
struct call_arg *rows_join(const struct execution *const *calls, size_t count, uint64_t rows,
                           struct arena *arena);

/* One call's outputs, in `arena`. Its rows start at `first` in the outputs of the merged plan. */
struct job_output *rows_split(const struct plan *own, const struct plan *merged,
                              const struct job_output *outputs, uint64_t first,
                              struct arena *arena);
