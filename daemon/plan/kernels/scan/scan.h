/* The node that gives the running results of a reduction along one axis. */
#pragma once

#include "plan/kernels/reduce/reduce.h"

struct scan {
    enum accumulator accumulator; /* A sum, a product, MIN, MAX or LOGSUMEXP. */
    unsigned axis;
    bool exclusive, reverse;
};

/* The result has the type of x, whose dtype the accumulator must take. SUM also takes u32. */
struct node *scan_node(struct graph *graph, struct node *x, const struct scan *scan);
