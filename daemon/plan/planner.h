/* The planner turns a job's ops into a plan. It is pure: it uses no device, does no I/O and keeps
 * no state. docs/internals/planner.md describes its passes. */
#pragma once

#include "plan/ir/params.h"
#include "plan/ir/plan.h"
#include "plan/ir/variants.h"

typedef enum status plan_function(const struct plan_params *params, struct arena *arena,
                                  struct plan *out, struct error *err);

/* Checks the whole program and plans it. The plan lives in `arena` and borrows nothing from the
 * program. A value larger than caps->max_buffer_bytes is STATUS_OUT_OF_MEMORY. An error's pointer
 * is "/ops/N/field" or "/return/N". */
MUST_USE plan_function plan_build;

/* Lists the kernel variants that this device can run. */
struct plan_variants plan_variants_of(const struct caps *caps);
