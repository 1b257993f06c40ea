/* The nodes that factor matrices. Their arguments are f32 or f64, with matrices in the last two
 * axes. Each node has dense memory of its own, so its steps never get an epilogue. */
#pragma once

#include "plan/graph/graph.h"
#include "plan/ir/op.h"

/* The lower factor of a square x. An indefinite matrix fails the job. */
struct node *cholesky_node(struct graph *graph, struct node *x);

/* Solves a @ x = b, where b is [..., n, k] and the batches broadcast to that of `shape`, which is
 * the result's. A singular matrix fails the job. */
struct node *solve_node(struct graph *graph, struct node *a, struct node *b,
                        const struct shape *shape, enum triangle triangle);

/* The pivots of a square x, as [..., n], with signs that make their product the determinant. */
struct node *pivots_node(struct graph *graph, struct node *x);

/* The reduced Q, whose second output is R. */
struct node *qr_node(struct graph *graph, struct node *x);
