/* The steps that solve triangular systems. */
#pragma once

#include "plan/kernels/linalg/matrices.h"

struct substitution {
    bool upper;
    bool unit;                   /* The diagonal counts as ones, and is not read. */
    struct plan_region singular; /* Empty, or the status that a zero on the diagonal raises. */
};

/* Replaces b with the x for which t @ x = b. It reads only one triangle of t. */
void substitute_add_steps(struct builder *builder, const struct substitution *how,
                          const struct view *t, const struct view *b);

/* Follows the factorisation of a panel of `a`, which has all of its rows and `width` columns from
 * `start`. This moves the rows of a's other columns alike, and computes the rows of U beside the
 * panel, as far as the column `solved_end`. */
void substitute_beside_panel(struct builder *builder, const struct view *a,
                             struct plan_region moves, uint64_t start, uint64_t width,
                             uint64_t solved_end);
