/* What the code for each op works with. An op reads its operands as nodes, checks them, adds nodes
 * of its own, and names one as its result. */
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
    struct table names; /* Each that has been mentioned, to its struct name. */
    ARRAY(struct name *) name_list;
    uint64_t packed_bytes;     /* Of blocks that were given by their fields. */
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

/* A temporary, or else a stored buffer. */
MUST_USE enum status checker_read(struct checker *checker, const char *text, struct node **out,
                                  struct error *err);

/* The same, without counting as a use of the value. */
MUST_USE enum status checker_peek(struct checker *checker, const char *text, struct node **out,
                                  struct error *err);

/* A bare operand takes its dtype by dtype_of_bare, beside this one or DTYPE_NONE. */
MUST_USE enum status checker_operand(struct checker *checker, const struct operand *operand,
                                     enum dtype beside, struct node **out, struct error *err);
/* A bare operand takes just this dtype, which must hold its values. */
MUST_USE enum status checker_operand_as(struct checker *checker, const struct operand *operand,
                                        enum dtype dtype, struct node **out, struct error *err);

/* Refuses a bare operand whose values no dtype holds. */
MUST_USE enum status checker_check_bare(const struct operand *operand, struct error *err);

/* The dtype for checker_operand_as to read the bare operands of an op in, when no typed one
 * decides. `result` is the op's `dtype` field. Operands that are NULL or not bare are passed over.
 */
MUST_USE enum status checker_bare_dtype(const struct checker *checker,
                                        const struct operand *const *operands, size_t count,
                                        enum dtype result, enum dtype *out, struct error *err);

/* f64 in place of a float, if the job asks for f64 intermediates. */
enum dtype checker_widen(const struct checker *checker, enum dtype dtype);

/* Promotes `so_far` with the operand's dtype, unless that is absent, bare or not to be found. */
enum dtype checker_promote(struct checker *checker, enum dtype so_far,
                           const struct operand *operand);

/* Adds the nodes for an expression, and casts the last to `dtype` unless that is DTYPE_NONE. Sets
 * the error's pointer. */
MUST_USE enum status checker_expression(struct checker *checker, const struct map_op *op,
                                        enum dtype dtype, struct node **out, struct error *err);

/* Refuses a job that has too many nodes. For an op that can add any number of them. */
MUST_USE enum status checker_check_room(const struct checker *checker, struct error *err);
/* Refuses a type that the device cannot hold. */
MUST_USE enum status checker_check_size(const struct checker *checker,
                                        const struct array_type *type, struct error *err);
/* Gives a name this value, if the device can hold it. */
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

/* Gives the names that a `run` op writes, and counts them. None if the op is going to be refused.
 */
size_t checker_run_targets(struct checker *checker, const struct run_op *op,
                           const char *out[MAX_BINDINGS]);

/* Plans these ops in order. An error's pointer starts with "/ops/N". */
MUST_USE enum status checker_ops(struct checker *checker, const struct ops *ops, struct error *err);

/* Runs `call`, and blames a failure on one of the op's fields. */
#define TRY_FIELD(field, call)                                                                     \
    do {                                                                                           \
        if ((call) != STATUS_OK)                                                                   \
            return error_within(err, "/" field);                                                   \
    } while (0)

/* As error_set, blaming one of the op's fields. */
MUST_USE enum status field_error(struct error *err, const char *field, enum status status,
                                 const char *format, ...) PRINTF_LIKE(4, 5);

/* Each op in ops.def has a shape rule, such as shape_rule_top_k. It reads the op's operands as
 * nodes, checks them, adds nodes of its own, and makes one of those the result. */
#define OP(KIND, name, description, rows)                                                          \
    MUST_USE enum status shape_rule_##name(struct checker *checker, const struct name##_op *op,    \
                                           struct error *err);
#include "proto/tables/ops.def"
