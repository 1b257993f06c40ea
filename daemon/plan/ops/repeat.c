/* The shape rules of repeat and free, which control a job and compute nothing.
 *
 * Each name that a loop's body writes is a loop-carried variable, with memory that lasts from one
 * iteration to the next. The body reads that memory, computes the new values elsewhere, and copies
 * them back at its end. If it only updates a part of a value, it does so in place. */
#include <inttypes.h>

#include "plan/ops/checker.h"

struct variable {
    struct name *name;
    struct node *carried;
};

struct variables {
    ARRAY(struct variable) list;
    struct table seen;
};

static void carry(struct checker *checker, const char *text, struct variables *variables)
{
    struct name *name = checker_name(checker, text);
    if (table_find(&variables->seen, (const void *)&name->text, sizeof name->text))
        return;
    table_insert(&variables->seen, (const void *)&name->text, sizeof name->text, name);

    /* If there is no such buffer, the body may still create it. An op that reads it first fails. */
    struct node *before = NULL;
    struct error ignored;
    bool existed = checker_peek(checker, text, &before, &ignored) == STATUS_OK;
    struct node *carried =
        graph_add(checker->graph, NODE_CARRIED, existed ? &before->type : &(struct array_type){0},
                  &before, existed);
    if (existed)
        name->node = carried;
    *ARRAY_PUSH(checker->graph->arena, &variables->list) = (struct variable){name, carried};
}

static void carry_targets(struct checker *checker, const struct run_op *op,
                          struct variables *variables)
{
    const char *names[MAX_BINDINGS];
    size_t count = checker_run_targets(checker, op, names);
    for (size_t i = 0; i < count; i++)
        carry(checker, names[i], variables);
}

/* The recursion is as deep as the job's JSON, whose depth is limited. */
static void carry_all(struct checker *checker, const struct ops *ops, struct variables *variables)
{
    for (const struct op *op = ops->items; op < ops->items + ops->count; op++) {
        const struct op_results results = op_results(op);
        if (results.first)
            carry(checker, results.first, variables);
        if (results.second)
            carry(checker, results.second, variables);
        if (op->kind == OP_RUN)
            carry_targets(checker, &op->run, variables);
        if (op->kind == OP_REPEAT)
            carry_all(checker, op->repeat.ops, variables);
    }
}

static bool same_type(const struct array_type *a, const struct array_type *b)
{
    return a->dtype == b->dtype && shape_equal(&a->shape, &b->shape);
}

/* A name that the body writes without reading may take any type, and starts afresh. */
static enum status check_unchanged(struct variable *variable, struct error *err)
{
    struct node *carried = variable->carried;
    const struct array_type *before = &carried->type;
    const struct array_type *after = &variable->name->node->type;
    if (carried->mentioned && !same_type(before, after))
        return error_set(
            err, before->dtype == after->dtype ? STATUS_SHAPE_MISMATCH : STATUS_DTYPE_MISMATCH,
            "\"%s\" is %s %s before an iteration and %s %s after it; what a loop carries over "
            "must keep its dtype and shape",
            variable->name->text, dtype_name(before->dtype), shape_text(&before->shape).chars,
            dtype_name(after->dtype), shape_text(&after->shape).chars);
    if (carried->mentioned && carried->arg_count > 0)
        carried->args[0]->mentioned = true;
    carried->type = *after;
    return STATUS_OK;
}

static enum status read_condition(struct checker *checker, const char *text, struct node **out,
                                  struct error *err)
{
    TRY(checker_read(checker, text, out, err));
    if ((*out)->type.shape.rank > 0)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "\"%s\" is %s, and the condition must be 0-d; reduce it with any or all",
                         text, shape_text(&(*out)->type.shape).chars);
    *out = graph_keep(checker->graph, graph_cast(checker->graph, *out, DTYPE_BOOL));
    return STATUS_OK;
}

/* Every new value gets memory of its own before any is copied back, since computing one may read
 * the old value of another. */
static enum status close_loop(struct checker *checker, const struct repeat_op *op,
                              struct loop_nodes *loop, struct variables *variables,
                              struct error *err)
{
    struct graph *graph = checker->graph;
    struct variable *first = variables->list.items;
    size_t count = variables->list.count;
    struct node *until = NULL;
    if (op->until)
        TRY_FIELD("until", read_condition(checker, op->until, &until, err));
    for (size_t i = 0; i < count; i++) {
        TRY_FIELD("ops", check_unchanged(&first[i], err));
        first[i].name->node = graph_stage(graph, first[i].name->node);
    }
    for (size_t i = 0; i < count; i++) {
        struct node *carried = first[i].carried;
        carried->write_back =
            graph_add(graph, NODE_WRITE_BACK, &carried->type, &first[i].name->node, 1);
        carried->write_back->carried = carried;
    }

    struct node *end = graph_add(graph, NODE_LOOP_END, &(struct array_type){.dtype = DTYPE_BOOL},
                                 &until, until != NULL);
    end->loop = loop;
    end->wanted = true;
    for (size_t i = 0; i < count; i++) {
        struct node *carried = first[i].carried;
        first[i].name->node =
            graph_add(graph, NODE_OUTCOME, &carried->type, &carried->write_back, 1);
    }
    return STATUS_OK;
}

enum status shape_rule_repeat(struct checker *checker, const struct repeat_op *op,
                              struct error *err)
{
    if (*op->max < 1 || *op->max > INT32_MAX)
        return field_error(err, "max", STATUS_INVALID_ARGUMENT,
                           "max is %" PRId64 ", and must be from 1 to %d", *op->max, INT32_MAX);
    struct graph *graph = checker->graph;
    struct variables variables = {0};
    carry_all(checker, op->ops, &variables);
    table_free(&variables.seen);

    struct loop_nodes *loop = ARENA_NEW(graph->arena, struct loop_nodes, 1);
    loop->bounds = (struct plan_loop){.max_iterations = (uint32_t)*op->max,
                                      .ends_early = op->until != NULL,
                                      .nested = graph->within != NULL};
    struct node *begin =
        graph_add(graph, NODE_LOOP_BEGIN, &(struct array_type){.dtype = DTYPE_BOOL}, NULL, 0);
    begin->loop = loop;
    begin->wanted = true;

    graph->within = loop;
    TRY(checker_ops(checker, op->ops, err));
    graph->within = begin->within;
    return close_loop(checker, op, loop, &variables, err);
}

enum status shape_rule_free(struct checker *checker, const struct free_op *op, struct error *err)
{
    if (op->x->kind != OPERAND_NAME)
        return field_error(err, "x", STATUS_INVALID_ARGUMENT, "free takes the name of a buffer");
    if (checker->graph->within)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "free cannot be repeated; put it after the repeat op");

    struct node *node = NULL;
    enum status status = checker_read(checker, op->x->name, &node, err);
    if (status != STATUS_OK && status != STATUS_BUFFER_INVALID)
        return error_within(err, "/x");
    struct name *name = checker_name(checker, op->x->name);
    name->node = NULL;
    name->freed = true;
    return STATUS_OK;
}
