/* The planner turns a job's ops into a plan. It is pure: it uses no device, does no I/O and keeps
 * no state. docs/internals/planner.md describes its passes.
 *
 * Planning has three stages, so that the slow one can be skipped. *Checking* gives a draft.
 * *Compiling* turns the draft's structure into steps, with none of the job's names or values.
 * *Binding* adds those, from that draft or from any other with the same key. */
#pragma once

#include "plan/ir/params.h"
#include "plan/ir/plan.h"
#include "plan/ir/variants.h"
#include "proto/text/text.h"

struct draft;

/* Checks the whole program. The draft borrows the params, and is freed even after a failure. A
 * value larger than caps->max_buffer_bytes is STATUS_OUT_OF_MEMORY. An error's pointer is
 * "/ops/N/field", "/return/N" or "/args/NAME". */
MUST_USE enum status plan_check(const struct plan_params *params, struct draft **out,
                                struct error *err);
void draft_free(struct draft *draft);

/* Appends all that compiling depends on, besides the params. The key has the addresses of users'
 * kernels in it, so it is valid only while those exist. */
void draft_key(const struct draft *draft, struct text *out);

/* For once on each draft. The plan lives in `arena`, and cannot be run until it is bound. */
MUST_USE enum status plan_compile(struct draft *draft, struct arena *arena, struct plan *out,
                                  struct error *err);

/* *out lives in `arena`, and borrows from `compiled` but not from the draft. */
void plan_bind(const struct draft *draft, const struct plan *compiled, struct arena *arena,
               struct plan *out);

typedef enum status plan_function(const struct plan_params *params, struct arena *arena,
                                  struct plan *out, struct error *err);

/* Does all three stages. */
MUST_USE plan_function plan_build;

/* Checks all that can be checked of a program before it is called, with no arguments and perhaps
 * without its buffers. The plan is that of a call with 1 for each symbol, or is empty if such a
 * call would be refused. */
MUST_USE plan_function plan_review;

/* Lists the kernel variants that this device can run. */
struct plan_variants plan_variants_of(const struct caps *caps);
