/* Runs the planner's passes in order: check the ops, fuse, emit, schedule, lay out, and bind. */
#include "plan/planner.h"

#include <stdlib.h>

#include "base/system/alloc.h"
#include "plan/batch_rows.h"
#include "plan/kernels/matmul/kernel_name.h"
#include "plan/kernels/reduce/reduce.h"
#include "plan/kernels/rowwise/choice.h"
#include "plan/passes/early_checks.h"
#include "plan/passes/emit.h"
#include "plan/passes/fusion.h"
#include "plan/passes/schedule.h"
#include "plan/passes/structure.h"

enum status plan_check(const struct plan_params *params, struct draft **out, struct error *err)
{
    *out = NEW(struct draft);
    TRY(draft_check(*out, params, false, err));
    if (params->program->batch)
        return batch_rows_prove(*out, err);
    early_checks_hoist(&(*out)->graph);
    return STATUS_OK;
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
