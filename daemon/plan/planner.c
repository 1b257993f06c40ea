/* Runs the planner's passes in order: check the ops, fuse, emit, schedule, lay out, and bind. */
#include "plan/planner.h"

#include <stdlib.h>

#include "base/system/alloc.h"
#include "plan/batch_rows.h"
#include "plan/kernels/matmul/kernel_name.h"
#include "plan/kernels/reduce/reduce.h"
#include "plan/kernels/rowwise/choice.h"
#include "plan/passes/emit.h"
#include "plan/passes/fusion.h"
#include "plan/passes/schedule.h"
#include "plan/passes/structure.h"

enum status plan_check(const struct plan_params *params, struct draft **out, struct error *err)
{
    *out = NEW(struct draft);
    TRY(draft_check(*out, params, false, err));
    return params->program->batch ? batch_rows_prove(*out, err) : STATUS_OK;
}

void draft_free(struct draft *draft)
{
    draft_clear(draft);
    free(draft);
}

void draft_key(const struct draft *draft, struct text *out)
{
    structure_describe(&draft->graph, out);
    for (size_t i = 0; i < draft->returns.count; i++)
        text_append_bytes(out, &draft->returns.items[i].node->id, sizeof(uint32_t));
}

static enum status run_passes(struct draft *draft, struct builder *builder, struct error *err)
{
    fusion_analyse(&draft->graph);
    const struct node *too_large = emit_graph(builder, &draft->graph);
    if (too_large && checker_check_size(&draft->checker, &too_large->type, err) != STATUS_OK)
        return error_within(err, "/ops/%zu", too_large->op);
    if (draft->checker.params->explain)
        emit_explanation(builder, &draft->graph);
    for (size_t i = 0; i < draft->returns.count; i++) {
        const struct node *node = draft->returns.items[i].node;
        *ARRAY_PUSH(builder->arena, &builder->plan->returns) =
            (struct plan_return){.type = node->type, .region = node->region};
    }
    schedule_steps(builder);
    builder_finish(builder);
    return STATUS_OK;
}

enum status plan_compile(struct draft *draft, struct arena *arena, struct plan *out,
                         struct error *err)
{
    const struct plan_params *params = draft->checker.params;
    struct builder builder = builder_begin(arena, &draft->arena, params->caps, out);
    builder.tuning = params->tuning;
    builder.low_memory = params->low_memory;
    enum status status = run_passes(draft, &builder, err);
    builder_free(&builder);
    return status;
}

/* Gives the plan a copy of one of its arrays, which it may then change. */
#define UNSHARE(arena, array)                                                                      \
    ((array).items = arena_copy(arena, (array).items, (array).count * sizeof *(array).items))

static const struct node *node_with_id(const struct draft *draft, uint32_t id)
{
    return draft->graph.nodes.items[id - 1];
}

static void bind_names(const struct draft *draft, struct arena *arena, struct plan *plan)
{
    UNSHARE(arena, plan->inputs);
    for (size_t i = 0; i < plan->inputs.count; i++) {
        struct plan_buffer *input = &plan->inputs.items[i];
        input->name = arena_string(arena, node_with_id(draft, input->node)->input);
    }
    UNSHARE(arena, plan->outputs);
    for (size_t i = 0; i < plan->outputs.count; i++) {
        struct plan_output *output = &plan->outputs.items[i];
        output->name = arena_string(arena, node_with_id(draft, output->node)->output);
    }
    UNSHARE(arena, plan->returns);
    for (size_t i = 0; i < plan->returns.count; i++) {
        plan->returns.items[i].name = arena_string(arena, draft->returns.items[i].name);
        plan->returns.items[i].row_stride = draft->returns.items[i].row_stride;
    }
    for (size_t i = 0; i < draft->frees.count; i++)
        *ARRAY_PUSH(arena, &plan->frees) = arena_string(arena, draft->frees.items[i]);
}

static void bind_values(const struct draft *draft, struct arena *arena, struct plan *plan)
{
    UNSHARE(arena, plan->scalars);
    for (size_t i = 0; i < draft->graph.scalars.count; i++)
        plan->scalars.items[i] = draft->graph.scalars.items[i];
    UNSHARE(arena, plan->constants);
    for (size_t i = 0; i < plan->constants.count; i++) {
        struct plan_constant *constant = &plan->constants.items[i];
        const struct node *node = constant->node ? node_with_id(draft, constant->node) : NULL;
        if (node && node->constant)
            constant->bytes = arena_copy(arena, node->constant, constant->size);
        else if (node)
            constant->parameter = node->parameter;
    }
}

void plan_bind(const struct draft *draft, const struct plan *compiled, struct arena *arena,
               struct plan *out)
{
    *out = *compiled;
    out->rows = draft->rows;
    bind_names(draft, arena, out);
    bind_values(draft, arena, out);
}

enum status plan_build(const struct plan_params *params, struct arena *arena, struct plan *out,
                       struct error *err)
{
    struct draft *draft = NULL;
    struct plan compiled;
    enum status status = plan_check(params, &draft, err);
    if (status == STATUS_OK)
        status = plan_compile(draft, arena, &compiled, err);
    if (status == STATUS_OK)
        plan_bind(draft, &compiled, arena, out);
    draft_free(draft);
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
