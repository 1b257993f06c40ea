/* A draft is a job whose ops have been checked, as a graph with its results marked. This header is
 * for the planner's own files. */
#pragma once

#include "plan/ops/checker.h"

struct draft_return {
    const char *name;
    struct node *node;
    uint64_t row_stride; /* As in struct plan_return. */
};

/* It must not move once it is checked. */
struct draft {
    struct arena arena;
    struct graph graph;
    struct checker checker;
    ARRAY(struct draft_return) returns;
    ARRAY(const char *) frees;
    uint64_t rows; /* As in struct plan. */
};

/* Fills in a zeroed draft, which borrows the params and must be cleared even after a failure. A
 * lenient check (see struct checker) that passes over an op marks no results. */
MUST_USE enum status draft_check(struct draft *draft, const struct plan_params *params,
                                 bool lenient, struct error *err);
void draft_clear(struct draft *draft);

/* Inline arguments with no elements, whose shapes have `value` for each symbol. */
struct call_arg *draft_sample_args(struct arena *arena, const struct program *program,
                                   uint64_t value);
