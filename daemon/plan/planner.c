/* Runs the planner's passes in order: check the ops, mark the outputs, fuse, emit, schedule and
 * lay out. */
#include "plan/planner.h"

#include <inttypes.h>

#include "plan/kernels/matmul/kernel_name.h"
#include "plan/kernels/reduce/reduce.h"
#include "plan/kernels/rowwise/choice.h"
#include "plan/ops/checker.h"
#include "plan/passes/emit.h"
#include "plan/passes/fusion.h"
#include "plan/passes/schedule.h"
#include "proto/formats/tensor_json.h"
#include "proto/text/name.h"

struct returned_nodes {
    ARRAY(const struct node *) nodes; /* One for each of the plan's returns. */
    uint64_t elements;
};

static void mark_outputs(struct checker *checker)
{
    struct builder *builder = checker->builder;
    for (size_t i = 0; i < checker->name_list.count; i++) {
        struct name *name = checker->name_list.items[i];
        if (name_is_temporary(name->text))
            continue;
        if (name->freed) {
            *ARRAY_PUSH(builder->arena, &builder->plan->frees) =
                arena_string(builder->arena, name->text);
        } else if (name->written) {
            name->node = graph_keep(checker->graph, name->node);
            name->node->output = name->text;
            name->node->wanted = true;
        }
    }
}

/* Adds the value of the name `text` to the reply, under the name `key`. */
static enum status add_return(struct checker *checker, const char *text, const char *key,
                              struct returned_nodes *reply, struct error *err)
{
    struct name *taken = checker_name(checker, key);
    if (taken->returned)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the reply already has an output \"%s\"; return each name once, and give "
                         "the last op an `out` to return a buffer called \"result\"",
                         key);
    taken->returned = true;

    struct node *node = NULL;
    TRY(checker_read(checker, text, &node, err));
    reply->elements += tensor_json_count(&node->type.shape);
    if (reply->elements > checker->params->max_returned_elements)
        return error_set(err, STATUS_TOO_LARGE,
                         "with \"%s\", which is %s, the reply would hold %" PRIu64 " elements, and "
                         "the limit is %" PRIu64 "; write it to a buffer with `out`, and read that "
                         "with GET /v1/buffers/NAME?format=npy",
                         key, shape_text(&node->type.shape).chars, reply->elements,
                         checker->params->max_returned_elements);

    if (!node->kept)
        node = graph_keep(checker->graph, node);
    node->wanted = true;
    *ARRAY_PUSH(checker->graph->arena, &reply->nodes) = node;
    struct builder *builder = checker->builder;
    *ARRAY_PUSH(builder->arena, &builder->plan->returns) =
        (struct plan_return){.name = arena_string(builder->arena, key), .type = node->type};
    return STATUS_OK;
}

static enum status add_returns(struct checker *checker, struct returned_nodes *reply,
                               struct error *err)
{
    const struct program *program = checker->params->program;
    size_t last = program->ops.count - 1;
    const struct op *op = &program->ops.items[last];
    if (!op->out && op_results(op).first &&
        add_return(checker, "_", "result", reply, err) != STATUS_OK)
        return error_within(err, "/ops/%zu", last);
    for (size_t i = 0; i < program->return_count; i++)
        if (add_return(checker, program->returns[i], program->returns[i], reply, err) != STATUS_OK)
            return error_within(err, "/return/%zu", i);
    return STATUS_OK;
}

static enum status run_passes(struct checker *checker, struct error *err)
{
    struct returned_nodes reply = {0};
    TRY(checker_ops(checker, &checker->params->program->ops, err));
    mark_outputs(checker);
    TRY(add_returns(checker, &reply, err));

    struct builder *builder = checker->builder;
    fusion_analyse(checker->graph);
    const struct node *too_large = emit_graph(builder, checker->graph);
    if (too_large && checker_check_size(checker, &too_large->type, err) != STATUS_OK)
        return error_within(err, "/ops/%zu", too_large->op);
    if (checker->params->explain)
        emit_explanation(builder, checker->graph);
    for (size_t i = 0; i < reply.nodes.count; i++)
        builder->plan->returns.items[i].region = reply.nodes.items[i]->region;
    schedule_steps(builder);
    builder_finish(builder);
    return STATUS_OK;
}

enum status plan_build(const struct plan_params *params, struct arena *arena, struct plan *out,
                       struct error *err)
{
    struct arena temp_arena = {0};
    struct builder builder = builder_begin(arena, &temp_arena, params->caps, out);
    builder.tuning = params->tuning;
    builder.low_memory = params->low_memory;
    struct graph graph = {.arena = &temp_arena};
    struct checker checker = {
        .params = params, .caps = params->caps, .builder = &builder, .graph = &graph};
    enum status status = run_passes(&checker, err);
    table_free(&checker.names);
    builder_free(&builder);
    arena_free(&temp_arena);
    return status;
}

struct plan_variants plan_variants_of(const struct caps *caps)
{
    struct plan_variants list = {0};
    matmul_list_variants(caps, &list);
    reduce_list_variants(&list);
    rowwise_list_variants(caps, &list);
    return list;
}
