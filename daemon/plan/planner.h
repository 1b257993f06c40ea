/* What the code for each op works with. An op reads its operands as nodes, checks them, adds nodes
 * of its own, and names one as its result. */
#pragma once

#include "plan/graph.h"
#include "plan/typing.h"

struct planner {
    const struct plan_params *params;
    const struct caps *caps;
    struct builder *builder;
    struct graph *graph;
    struct table names; /* Each that has been mentioned, to its struct name. */
    ARRAY(struct name *) name_list;
    uint64_t packed_bytes; /* Of blocks that were given by their fields. */
};

struct name {
    const char *text;
    struct node *node; /* What it stands for now, or NULL. */
    bool written;
    bool freed;
    bool returned;
};

struct name *planner_name(struct planner *planner, const char *text);

/* A temporary, or else a stored buffer. */
MUST_USE enum status planner_read(struct planner *planner, const char *text, struct node **out,
                                  struct error *err);

/* The same, without counting as a use of the value. */
MUST_USE enum status planner_peek(struct planner *planner, const char *text, struct node **out,
                                  struct error *err);

/* A bare operand takes its dtype by dtype_of_bare, beside this one or DTYPE_NONE. */
MUST_USE enum status planner_operand(struct planner *planner, const struct operand *operand,
                                     enum dtype beside, struct node **out, struct error *err);
/* A bare operand takes just this dtype, which must hold its values. */
MUST_USE enum status planner_operand_as(struct planner *planner, const struct operand *operand,
                                        enum dtype dtype, struct node **out, struct error *err);

/* What the bare operands of an op that has no typed one need between them. Starts zeroed. */
struct bare_group {
    enum dtype real;     /* What holds those that would be bool or a float alone. */
    bool needs_integers; /* Some whole number would be changed by every float. */
    bool needs_u64;
    bool fractions;
};

/* Does nothing unless the operand is there and is bare. */
void planner_note_bare(const struct planner *planner, const struct operand *operand,
                       struct bare_group *group);
/* The dtype to read them beside, in an op whose `dtype` field is `result`. */
enum dtype planner_bare_dtype(const struct planner *planner, const struct bare_group *group,
                              enum dtype result);

/* Promotes `so_far` with the operand's dtype, unless that is absent, bare or not to be found. */
enum dtype planner_promote(struct planner *planner, enum dtype so_far,
                           const struct operand *operand);

/* The op's `expr` over its `inputs`, cast to `dtype` unless that is DTYPE_NONE. Sets the pointer.
 */
MUST_USE enum status planner_expression(struct planner *planner, const struct op *op,
                                        enum dtype dtype, struct node **out, struct error *err);

/* Refuses a job that has too many nodes. For an op that can add any number of them. */
MUST_USE enum status planner_check_room(const struct planner *planner, struct error *err);
/* Refuses a type that the device cannot hold. */
MUST_USE enum status planner_check_size(const struct planner *planner,
                                        const struct array_type *type, struct error *err);
/* Gives a name this value, if the device can hold it. */
MUST_USE enum status planner_write(struct planner *planner, const char *text, struct node *node,
                                   struct error *err);
/* The same for the op's `out`. */
MUST_USE enum status planner_result(struct planner *planner, const struct op *op, struct node *node,
                                    struct error *err);

static inline const char *op_out(const struct op *op)
{
    return op->out ? op->out : "_";
}

static inline bool op_has_result(const struct op *op)
{
    return op->kind != OP_REPEAT && op->kind != OP_FREE && op->kind != OP_RUN;
}

/* Gives the names that a `run` op writes, and counts them. None if the op is going to be refused.
 */
size_t planner_run_targets(struct planner *planner, const struct op *op,
                           const char *out[MAX_BINDINGS]);

/* Plans these ops in order. An error's pointer starts with "/ops/N". */
MUST_USE enum status planner_ops(struct planner *planner, const struct ops *ops, struct error *err);

/* Runs `call`, and blames a failure on one of the op's fields. */
#define TRY_FIELD(field, call)                                                                     \
    do {                                                                                           \
        if ((call) != STATUS_OK)                                                                   \
            return error_within(err, "/" field);                                                   \
    } while (0)

/* As error_set, blaming one of the op's fields. */
MUST_USE enum status field_error(struct error *err, const char *field, enum status status,
                                 const char *format, ...) PRINTF_LIKE(4, 5);

/* One for each op in proto/ops.def. */
#define OP(name, text)                                                                             \
    MUST_USE enum status plan_op_##name(struct planner *planner, const struct op *op,              \
                                        struct error *err);
#define FIELD(op, member, type, need)
#include "proto/ops.def"
#undef FIELD
#undef OP
