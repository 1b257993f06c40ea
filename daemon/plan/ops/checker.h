/* The checker turns ops into graph nodes. These are the helpers that every shape rule uses.
 * docs/internals/adding-an-op.md shows them at work. */
#pragma once

#include "plan/graph/graph.h"
#include "plan/graph/typing.h"
#include "plan/ir/params.h"
#include "plan/ops/field_checks.h"

struct checker {
    const struct plan_params *params;
    const struct caps *caps;
    struct builder *builder;
    struct graph *graph;
    struct table names; /* Maps each name that was mentioned to its struct name. */
    ARRAY(struct name *) name_list;
    uint64_t packed_bytes;     /* The total size of the blocks that `run` ops gave as fields. */
    struct op_results results; /* The names of the current op's results. */
    /* Which f64 operands the current op has read. If all are unrounded, its f64 counts as f32. */
    enum { READ_NO_F64, READ_UNROUNDED, READ_F64 } f64_read;
};

struct name {
    const char *text;
    struct node *node; /* What it stands for now, or NULL. */
    bool unrounded;    /* The node is f64, but counts as f32 for the dtypes of results. */
    bool written;
    bool freed;
    bool returned;
};

struct name *checker_name(struct checker *checker, const char *text);

/* Gives the value of a temporary, or else of a stored buffer. */
MUST_USE enum status checker_read(struct checker *checker, const char *text, struct node **out,
                                  struct error *err);

/* Does the same, without counting as a use of the value. */
MUST_USE enum status checker_peek(struct checker *checker, const char *text, struct node **out,
                                  struct error *err);

/* Gives an operand as a node. A bare one takes its dtype by dtype_of_bare, from `beside`, which is
 * the dtype of the op's other operands or DTYPE_NONE. */
MUST_USE enum status checker_operand(struct checker *checker, const struct operand *operand,
                                     enum dtype beside, struct node **out, struct error *err);
/* Does the same, but a bare operand takes exactly this dtype, which must hold its values. */
MUST_USE enum status checker_operand_as(struct checker *checker, const struct operand *operand,
                                        enum dtype dtype, struct node **out, struct error *err);

/* Refuses a bare operand whose values no dtype holds. */
MUST_USE enum status checker_check_bare(const struct operand *operand, struct error *err);

/* Chooses the dtype for all of an op's bare operands, when it has no typed one to go by. `result`
 * is the op's `dtype` field. Operands that are NULL or not bare are skipped. */
MUST_USE enum status checker_bare_dtype(const struct checker *checker,
                                        const struct operand *const *operands, size_t count,
                                        enum dtype result, enum dtype *out, struct error *err);

/* Gives f64 in place of any float if the job asks for f64 intermediates, and else `dtype`. */
enum dtype checker_widen(const struct checker *checker, enum dtype dtype);

/* Promotes `so_far` with the operand's dtype, unless the operand is NULL, bare or not found. */
enum dtype checker_promote(struct checker *checker, enum dtype so_far,
                           const struct operand *operand);

/* Adds the nodes for an expression, and casts the last to `dtype` unless that is DTYPE_NONE. Sets
 * the error's pointer. */
MUST_USE enum status checker_expression(struct checker *checker, const struct map_op *op,
                                        enum dtype dtype, struct node **out, struct error *err);

/* Refuses a job that has too many nodes. An op that can add any number of nodes must call it. */
MUST_USE enum status checker_check_room(const struct checker *checker, struct error *err);
/* Refuses a type that the device cannot hold. */
MUST_USE enum status checker_check_size(const struct checker *checker,
                                        const struct array_type *type, struct error *err);
/* Gives a name this value, if the device can hold it or it may never be stored. */
MUST_USE enum status checker_write(struct checker *checker, const char *text, struct node *node,
                                   struct error *err);
/* Makes this value the current op's result. */
MUST_USE enum status checker_result(struct checker *checker, struct node *node, struct error *err);
/* Does the same after a cast to `asked`, the op's `dtype` field. If that is DTYPE_NONE, the cast is
 * to `usual`, unless the job leaves its intermediates unrounded. */
MUST_USE enum status checker_result_as(struct checker *checker, struct node *node, enum dtype asked,
                                       enum dtype usual, struct error *err);
/* Makes this value the current op's second result, if the op names one. Sets the error's pointer.
 */
MUST_USE enum status checker_second_result(struct checker *checker, struct node *node,
                                           struct error *err);

static inline enum intermediates checker_intermediates(const struct checker *checker)
{
    return checker->params->program->intermediates;
}

/* Lists the names that a `run` op writes, and returns their number, or 0 if the op is invalid. */
size_t checker_run_targets(struct checker *checker, const struct run_op *op,
                           const char *out[MAX_BINDINGS]);

/* Adds the nodes of these ops, in order. An error's pointer starts with "/ops/N". */
MUST_USE enum status checker_ops(struct checker *checker, const struct ops *ops, struct error *err);

/* As TRY, and points the error at one of the op's fields. */
#define TRY_FIELD(field, call)                                                                     \
    do {                                                                                           \
        if ((call) != STATUS_OK)                                                                   \
            return error_within(err, "/" field);                                                   \
    } while (0)

/* As error_set, and points the error at one of the op's fields. */
MUST_USE enum status field_error(struct error *err, const char *field, enum status status,
                                 const char *format, ...) PRINTF_LIKE(4, 5);

/* Each op in ops.def has a shape rule, such as shape_rule_top_k. It reads the op's operands as
 * nodes, checks them, adds nodes of its own, and makes one of those the result. */
#define OP(KIND, name, description, rows)                                                          \
    MUST_USE enum status shape_rule_##name(struct checker *checker, const struct name##_op *op,    \
                                           struct error *err);
#include "proto/tables/ops.def"
