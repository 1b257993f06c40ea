/* The nodes that reduce some of an array's axes. */
#pragma once

#include "plan/graph.h"
#include "plan/reduce_choice.h"
#include "plan/variants.h"

/* What kernels/reduce/ can work out. The first two take f32, f64, i64 and u64, the last three f32
 * and f64, and the others any dtype. */
enum accumulator {
    ACCUMULATOR_SUM,
    ACCUMULATOR_PRODUCT,
    ACCUMULATOR_MIN,
    ACCUMULATOR_MAX,
    ACCUMULATOR_FIRST_MIN, /* With its index, counted row-major through the reduced axes. */
    ACCUMULATOR_FIRST_MAX,
    ACCUMULATOR_DEVIATIONS, /* The sum of their squares, from the mean. */
    ACCUMULATOR_NORM,
    ACCUMULATOR_LOGSUMEXP,
};

struct reduction {
    enum accumulator accumulator;
    bool reduced[SHAPE_MAX_RANK];
    bool keepdims;
    bool index_alone;                     /* For FIRST_*: the index is the only result. */
    const struct reduce_variant *variant; /* NULL to choose. */
    uint32_t threads;                     /* In a workgroup of the first pass; 0 to choose. */
};

struct shape reduction_shape(const struct reduction *reduction, const struct shape *from);
/* How many elements go into each result. */
uint64_t reduction_length(const struct reduction *reduction, const struct shape *from);

/* The length must not be 0. The result has x's dtype. An index is i64, and is the node's companion
 * unless it is alone. */
struct node *reduce_node(struct graph *graph, struct node *x, const struct reduction *reduction);

/* A sum of any length, in which the reduced axes have an extent of 1. */
struct node *reduce_sum(struct graph *graph, struct node *x, const bool reduced[SHAPE_MAX_RANK]);

void reduce_list_variants(struct plan_variants *list);
