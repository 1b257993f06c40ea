/* Joins the arguments of several calls along their batch symbol, and splits the results again. */
#pragma once

#include "engine/execution/execution.h"

/* The arguments of a call like this one, but with `rows` rows, in `arena`. Those that have rows get
 * only their types. */
struct call_arg *rows_outline(const struct job_params *call, uint64_t rows, struct arena *arena);
/* What rows_join would add to its arena. */
uint64_t rows_bytes(const struct program *program, const struct call_arg *outline);
/* Fills an outline with the calls' rows, in order. The rows that are left over repeat the last, so
 * that they can fail only if it does. */
void rows_join(const struct execution *const *calls, size_t count, struct call_arg *outline,
               struct arena *arena);

/* One call's outputs, in `arena`. Its rows start at `first` in the outputs of the merged plan. */
struct job_output *rows_split(const struct plan *own, const struct plan *merged,
                              const struct job_output *outputs, uint64_t first,
                              struct arena *arena);
