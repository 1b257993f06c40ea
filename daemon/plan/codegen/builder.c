/* Collects a plan's parts and lays out its scratch: the constants come first, and then the
 * temporaries, which share memory where their lifetimes do not overlap. */
#include "plan/codegen/builder.h"

#include <assert.h>

#include "base/containers/free_list.h"
#include "base/system/alloc.h"
#include "base/system/numeric.h"

/* Each is an atomic operation across the bus, and they must not add up to a watchdog's limit. */
enum { MAX_RAISES_ON_HOST = 32768 };

static struct plan_region add_block(struct builder *builder, struct scratch_block block)
{
    *ARRAY_PUSH(builder->temp_arena, &builder->blocks) = block;
    return (struct plan_region){
        .space = SPACE_SCRATCH, .index = (uint32_t)builder->blocks.count - 1, .size = block.size};
}

struct plan_region builder_constant(struct builder *builder, const void *contents, uint64_t size)
{
    return add_block(builder, (struct scratch_block){.size = size, .contents = contents});
}

struct plan_region builder_inline_array(struct builder *builder, uint32_t node, uint64_t size)
{
    return add_block(builder, (struct scratch_block){.size = size, .node = node});
}

struct plan_region builder_scratch(struct builder *builder, uint64_t size)
{
    builder->oversized |= size > builder->caps->max_buffer_bytes;
    return add_block(builder, (struct scratch_block){.size = size});
}

/* Block 0 holds the statuses, so that they come first in scratch. */
struct builder builder_begin(struct arena *arena, struct arena *temp_arena, const struct caps *caps,
                             struct plan *plan)
{
    *plan = (struct plan){0};
    struct builder builder = {.arena = arena, .temp_arena = temp_arena, .caps = caps, .plan = plan};
    builder_scratch(&builder, 0);
    return builder;
}

uint32_t builder_scalar(struct builder *builder, uint64_t bits)
{
    *ARRAY_PUSH(builder->arena, &builder->plan->scalars) = bits;
    return (uint32_t)builder->plan->scalars.count - 1;
}

/* step_memo.c may yet copy the step to read other memory, so list_prepacked decides later. */
void builder_offer_prepacked(struct builder *builder)
{
    if (builder->skip_if.size == 0)
        builder->plan->steps.items[builder->plan->steps.count - 1].kind = STEP_PREPACK;
}

uint32_t builder_status(struct builder *builder)
{
    return builder->plan->status_count++;
}

struct plan_region builder_status_region(uint32_t status)
{
    return (struct plan_region){.space = SPACE_SCRATCH,
                                .offset = status * sizeof(struct plan_status),
                                .size = sizeof(struct plan_status)};
}

struct plan_region builder_check(struct builder *builder, struct plan_check check)
{
    check.status = builder_status(builder);
    *ARRAY_PUSH(builder->arena, &builder->plan->checks) = check;
    return builder_status_region(check.status);
}

uint32_t builder_kernel(struct builder *builder, const void *key, size_t key_size,
                        struct plan_kernel kernel)
{
    uint32_t *index = table_find(&builder->kernels, key, key_size);
    if (index)
        return *index;
    kernel.name = arena_string(builder->arena, kernel.name);
    kernel.prelude = kernel.prelude ? arena_string(builder->arena, kernel.prelude) : NULL;
    index = ARENA_NEW(builder->temp_arena, uint32_t, 1);
    *index = (uint32_t)builder->plan->kernels.count;
    *ARRAY_PUSH(builder->arena, &builder->plan->kernels) = kernel;
    table_insert(&builder->kernels, arena_copy(builder->temp_arena, key, key_size), key_size,
                 index);
    return *index;
}

struct placement {
    bool used;
    size_t first_step;
    size_t last_step;
    bool placed;
    uint64_t offset;
    uint64_t size;
    uint32_t prepacked;
    struct placement *next_ending; /* The next block that has the same last step. */
};

static uint64_t padded_size(const struct scratch_block *block)
{
    return round_up(block->size, PLAN_ALIGNMENT);
}

static void place_constants(struct builder *builder, struct placement *places)
{
    struct plan *plan = builder->plan;
    struct scratch_block *blocks = builder->blocks.items;
    blocks[0].size = plan->status_count * sizeof(struct plan_status);
    for (size_t i = 0; i < builder->blocks.count; i++) {
        const struct scratch_block *block = &blocks[i];
        if (i > 0 && !block->contents && !block->node)
            continue;
        places[i] = (struct placement){.offset = plan->constant_bytes, .placed = true};
        if (i > 0 && block->size > 0)
            *ARRAY_PUSH(builder->arena, &plan->constants) = (struct plan_constant){
                .offset = plan->constant_bytes,
                .size = block->size,
                .bytes =
                    block->node ? NULL : arena_copy(builder->arena, block->contents, block->size),
                .node = block->node};
        plan->constant_bytes += padded_size(block);
    }
    plan->scratch_bytes = plan->constant_bytes;
}

/* A block lives from the first step that uses it to the last. If a loop uses a block from before
 * the loop, every iteration needs it, so it lives until the loop's last step. */
static void find_lifetimes(const struct plan *plan, struct placement *places)
{
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct plan_step *last = &plan->steps.items[i];
        size_t first = last->kind == STEP_LOOP_END ? last->loop->first_step : i;
        for (size_t s = first; s <= i; s++) {
            const struct plan_step *step = &plan->steps.items[s];
            for (uint32_t a = 0; a < step->access_count; a++) {
                const struct plan_region *region = &step->accesses[a].region;
                if (region->space != SPACE_SCRATCH)
                    continue;
                struct placement *place = &places[region->index];
                if (!place->used)
                    place->first_step = s;
                place->used = true;
                if (s == i || place->first_step < first)
                    place->last_step = i;
            }
        }
    }
    for (size_t i = 0; i < plan->returns.count; i++)
        if (plan->returns.items[i].region.space == SPACE_SCRATCH)
            places[plan->returns.items[i].region.index].last_step = SIZE_MAX;
}

/* Allocates the blocks that this step is the first to use, and then frees those that end with
 * it. */
static void place_step(struct builder *builder, size_t index, struct placement *places,
                       struct placement **ending, struct free_list *space)
{
    struct plan *plan = builder->plan;
    const struct plan_step *step = &plan->steps.items[index];
    for (uint32_t a = 0; a < step->access_count; a++) {
        const struct plan_region *region = &step->accesses[a].region;
        if (region->space != SPACE_SCRATCH || places[region->index].placed)
            continue;
        struct placement *place = &places[region->index];
        place->placed = true;
        place->size = padded_size(&builder->blocks.items[region->index]);
        if (place->size == 0 || !free_list_take(space, place->size, &place->offset))
            continue;
        plan->scratch_bytes = max_u64(plan->scratch_bytes, place->offset + place->size);
        if (place->last_step != SIZE_MAX) {
            /* Reusing it within the same wave would need a barrier. */
            if (builder->wave_ends && place->size <= BUILDER_WAVE_BYTES)
                place->last_step = builder->wave_ends[place->last_step] - 1;
            place->next_ending = ending[place->last_step];
            ending[place->last_step] = place;
        }
    }
    for (const struct placement *place = ending[index]; place; place = place->next_ending)
        free_list_give(space, place->offset, place->size);
}

/* Only a copy of a stored buffer outlives the job, so any other prepacking is an ordinary step. */
static void list_prepacked(struct builder *builder, struct plan_step *step,
                           struct placement *places)
{
    struct plan *plan = builder->plan;
    const struct plan_region *from = &step->accesses[0].region, *to = &step->accesses[1].region;
    if (from->space != SPACE_INPUT) {
        step->kind = STEP_BUILT_IN;
        return;
    }

    assert(step->params.slots.count == 2); /* The key would miss a scalar. */
    struct text key = {0};
    text_append(&key, plan->kernels.items[step->kernel].prelude);
    text_append_bytes(&key, step->params.bytes, step->params.size);
    text_append_bytes(&key, &from->offset, sizeof from->offset);
    step->prepacked = (uint32_t)plan->prepacked_list.count;
    places[to->index].prepacked = step->prepacked + 1;
    *ARRAY_PUSH(builder->arena, &plan->prepacked_list) = (struct plan_prepacked){
        .input = from->index,
        .shift = from->shift,
        .size = to->size,
        .key = arena_copy(builder->arena, alloc_checked_text(&key), key.length),
        .key_bytes = key.length,
    };
    text_free(&key);
}

static void add_up_steps(struct builder *builder)
{
    struct plan *plan = builder->plan;
    double *dispatches_before = ARENA_NEW(builder->temp_arena, double, plan->steps.count);
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct plan_step *step = &plan->steps.items[i];
        plan->spilled_param_bytes += step->params.spilled ? step->params.size : 0;
        dispatches_before[i] = plan->max_dispatches;
        plan->max_dispatches += (double)plan_step_dispatches(step);
        if (step->kind == STEP_LOOP_END) {
            double body = plan->max_dispatches - dispatches_before[step->loop->first_step];
            plan->max_dispatches += body * (step->loop->max_iterations - 1);
        }
    }
}

static void relocate(struct plan_region *region, const struct placement *places)
{
    if (region->space != SPACE_SCRATCH)
        return;
    region->offset += places[region->index].offset;
    region->prepacked = places[region->index].prepacked;
    region->index = 0;
}

/* Host memory is slow for a GPU to reach. So it suits only statuses that no loop or guard polls,
 * and that few threads raise even if every one fails. */
static bool statuses_suit_host(const struct plan *plan)
{
    for (size_t i = 0; i < plan->steps.count; i++)
        if (plan->steps.items[i].skip_if_failed > 0)
            return false;
    uint64_t raises = 0;
    for (size_t i = 0; i < plan->checks.count; i++) {
        if (plan->checks.items[i].most_raises == 0)
            return false;
        raises += plan->checks.items[i].most_raises;
    }
    return plan->loops.count == 0 && raises <= MAX_RAISES_ON_HOST;
}

void builder_finish(struct builder *builder)
{
    struct plan *plan = builder->plan;
    struct placement *places =
        ARENA_NEW(builder->temp_arena, struct placement, builder->blocks.count);
    place_constants(builder, places);
    find_lifetimes(plan, places);
    for (size_t i = 0; i < plan->steps.count; i++)
        if (plan->steps.items[i].kind == STEP_PREPACK)
            list_prepacked(builder, &plan->steps.items[i], places);
    add_up_steps(builder);
    plan->statuses_on_host = statuses_suit_host(plan);

    struct placement **ending =
        ARENA_NEW(builder->temp_arena, struct placement *, plan->steps.count);
    struct free_list space = {0};
    free_list_give(&space, plan->constant_bytes, UINT64_MAX / 2);
    for (size_t i = 0; i < plan->steps.count; i++)
        place_step(builder, i, places, ending, &space);
    free_list_free(&space);

    for (size_t i = 0; i < plan->steps.count; i++)
        for (uint32_t a = 0; a < plan->steps.items[i].access_count; a++)
            relocate(&plan->steps.items[i].accesses[a].region, places);
    for (size_t i = 0; i < plan->returns.count; i++)
        relocate(&plan->returns.items[i].region, places);
}

void builder_free(struct builder *builder)
{
    table_free(&builder->kernels);
}
