/* The attention kernels, as a node of the graph. */
#pragma once

#include "plan/graph/graph.h"
#include "plan/kernels/attention/choice.h"

struct attention_operands {
    struct node *q;      /* [batch..., Hq, T, D], with the result's shape. */
    struct node *k, *v;  /* [batch..., Hkv, S, D] */
    struct node *length; /* [batch...] of i64 or u64, or NULL. */
    struct node *mask;   /* Bool or a float that broadcasts to [batch..., Hq, T, S], or NULL. */
    double scale;
};

struct attention_options {
    uint64_t window; /* At most S. */
    bool causal;
    enum dtype computed; /* f32 or f64, which is the node's dtype. */
    struct attention_choice choice;
};

/* The means that the splits leave to be merged: [splits, Hq * T in all batches, padded D]. */
struct array_type attention_partial_type(const struct shape *q,
                                         const struct attention_options *options);

struct node *attention_node(struct graph *graph, const struct attention_operands *operands,
                            const struct attention_options *options);
