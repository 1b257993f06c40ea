/* Lays out a plan's scratch memory: constants first, then blocks that share space by lifetime. */
#include "plan/builder.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/numeric.h"
#include "base/spans.h"

struct plan_region builder_constant(struct builder *builder, const void *contents, uint64_t size)
{
    *ARRAY_PUSH(builder->arena, &builder->blocks) =
        (struct scratch_block){.size = size, .contents = contents};
    return (struct plan_region){
        .space = SPACE_SCRATCH, .index = (uint32_t)builder->blocks.count - 1, .size = size};
}

struct plan_region builder_scratch(struct builder *builder, uint64_t size)
{
    return builder_constant(builder, NULL, size);
}

struct placement {
    size_t last_step;
    uint64_t offset;
    bool placed;
    bool held; /* Has space that it must give back. */
};

static uint64_t padded_size(const struct scratch_block *block)
{
    return round_up(block->size, PLAN_ALIGNMENT);
}

static void place_constants(struct builder *builder, struct placement *places)
{
    struct plan *plan = builder->plan;
    const struct scratch_block *blocks = builder->blocks.items;
    for (size_t i = 0; i < builder->blocks.count; i++) {
        if (!blocks[i].contents)
            continue;
        places[i] = (struct placement){.offset = plan->constant_bytes, .placed = true};
        plan->constant_bytes += padded_size(&blocks[i]);
    }
    char *constants = arena_alloc(builder->arena, plan->constant_bytes, 1);
    for (size_t i = 0; i < builder->blocks.count; i++)
        if (blocks[i].contents)
            memcpy(constants + places[i].offset, blocks[i].contents, blocks[i].size);
    plan->constants = constants;
    plan->scratch_bytes = plan->constant_bytes;
}

static void find_last_steps(const struct plan *plan, struct placement *places)
{
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct plan_step *step = &plan->steps.items[i];
        for (uint32_t a = 0; a < step->access_count; a++)
            if (step->accesses[a].region.space == SPACE_SCRATCH)
                places[step->accesses[a].region.index].last_step = i;
    }
    for (size_t i = 0; i < plan->returns.count; i++)
        if (plan->returns.items[i].region.space == SPACE_SCRATCH)
            places[plan->returns.items[i].region.index].last_step = SIZE_MAX;
}

/* Places the blocks that a step is first to touch, and only then frees those it is last to. */
static void place_step(struct builder *builder, size_t index, struct placement *places,
                       struct spans *space)
{
    struct plan *plan = builder->plan;
    const struct plan_step *step = &plan->steps.items[index];
    for (uint32_t a = 0; a < step->access_count; a++) {
        const struct plan_region *region = &step->accesses[a].region;
        if (region->space != SPACE_SCRATCH || places[region->index].placed)
            continue;
        struct placement *place = &places[region->index];
        uint64_t size = padded_size(&builder->blocks.items[region->index]);
        place->placed = true;
        place->held = size > 0 && spans_take(space, size, &place->offset);
        plan->scratch_bytes = max_u64(plan->scratch_bytes, place->offset + size);
    }
    for (uint32_t a = 0; a < step->access_count; a++) {
        const struct plan_region *region = &step->accesses[a].region;
        if (region->space != SPACE_SCRATCH)
            continue;
        struct placement *place = &places[region->index];
        if (place->held && place->last_step == index) {
            spans_give(space, place->offset, padded_size(&builder->blocks.items[region->index]));
            place->held = false;
        }
    }
}

static void relocate(struct plan_region *region, const struct placement *places)
{
    if (region->space != SPACE_SCRATCH)
        return;
    region->offset += places[region->index].offset;
    region->index = 0;
}

void builder_finish(struct builder *builder)
{
    struct plan *plan = builder->plan;
    struct placement *places = alloc_zeroed(builder->blocks.count, sizeof *places);
    place_constants(builder, places);
    find_last_steps(plan, places);

    struct spans space = {0};
    spans_give(&space, plan->constant_bytes, UINT64_MAX / 2);
    for (size_t i = 0; i < plan->steps.count; i++)
        place_step(builder, i, places, &space);
    spans_free(&space);

    for (size_t i = 0; i < plan->steps.count; i++)
        for (uint32_t a = 0; a < plan->steps.items[i].access_count; a++)
            relocate(&plan->steps.items[i].accesses[a].region, places);
    for (size_t i = 0; i < plan->returns.count; i++)
        relocate(&plan->returns.items[i].region, places);
    free(places);
}

void builder_free(struct builder *builder)
{
    table_free(&builder->kernels);
}
