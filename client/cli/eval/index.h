/* NumPy's indexing, in an expression of gpuctl eval. */
#pragma once

#include "cli/eval/writer.h"

/* Adds the ops of an INDEX node. */
MUST_USE enum status eval_index_write(struct eval_writer *writer, size_t node);

/* A choice along one axis of x, by a mask that has one axis. */
struct eval_selection {
    gpuserve_operand x, mask;
    unsigned axis;
    bool is_result; /* It is the node's result, and not a step towards that. */
};

/* Adds the ops that keep only what the mask chooses. */
MUST_USE enum status eval_select(struct eval_writer *writer, size_t node,
                                 const struct eval_selection *selection, gpuserve_operand *out);
