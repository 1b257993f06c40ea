/* Describes a call of add_steps as bytes. One with the description of an earlier call gets copies
 * of that one's steps, pointed at its own memory. */
#include "plan/passes/step_memo.h"

#include "base/system/alloc.h"

struct call {
    struct arena *arena;
    struct text key;
    ARRAY(struct plan_region) memories; /* Each once, in the order in which the key meets them. */
    ARRAY(uint32_t) scalars;            /* The same for the scalars of its TERM_NUMBERs. */
    /* What the call added to the plan. */
    size_t first_step, end_step;
    size_t first_block, end_block;
    size_t first_scalar, end_scalar;
};

#define NOTE(call, value) text_append_bytes(&(call)->key, &(value), sizeof(value))

/* The count of memories, if it is none of them. */
static size_t find_memory(const struct call *call, const struct plan_region *region)
{
    size_t i = 0;
    while (i < call->memories.count && (call->memories.items[i].space != region->space ||
                                        call->memories.items[i].index != region->index))
        i++;
    return i;
}

static void note_region(struct call *call, const struct plan_region *region)
{
    const uint64_t words[] = {find_memory(call, region), region->offset, region->size};
    if (words[0] == call->memories.count)
        *ARRAY_PUSH(call->arena, &call->memories) = *region;
    NOTE(call, words);
}

/* Returns the count of scalars if it is none of them. */
static size_t find_scalar(const struct call *call, uint32_t scalar)
{
    size_t i = 0;
    while (i < call->scalars.count && call->scalars.items[i] != scalar)
        i++;
    return i;
}

static void note_scalar(struct call *call, uint32_t scalar)
{
    size_t i = find_scalar(call, scalar);
    if (i == call->scalars.count)
        *ARRAY_PUSH(call->arena, &call->scalars) = scalar;
    NOTE(call, i);
}

static void note_shape(struct call *call, const struct shape *shape)
{
    NOTE(call, shape->rank);
    text_append_bytes(&call->key, shape->dims, shape->rank * sizeof shape->dims[0]);
}

static void note_elementwise(struct call *call, const struct elementwise *elementwise)
{
    struct term_list list = {0};
    if (elementwise->root)
        list = elementwise_terms(call->arena, elementwise);
    NOTE(call, list.terms.count);
    note_shape(call, &elementwise->shape);
    for (size_t i = 0; i < list.terms.count; i++) {
        const struct term *term = list.terms.items[i];
        const uint64_t words[] = {term->kind, term->dtype, (uintptr_t)term->function,
                                  term->arg_count};
        NOTE(call, words);
        NOTE(call, list.args[i]);
        NOTE(call, term->layout);
        if (term->kind == TERM_LOAD)
            note_region(call, &term->region);
        else if (term->kind == TERM_NUMBER)
            note_scalar(call, term->scalar);
    }
}

static void note_storer(struct call *call, const struct storer *storer)
{
    NOTE(call, storer->destination.type.dtype);
    note_shape(call, &storer->destination.type.shape);
    NOTE(call, storer->destination.layout);
    note_region(call, &storer->destination.region);
    note_elementwise(call, &storer->epilogue);
}

static void describe(struct call *call, const struct builder *builder, const struct node *kernel,
                     const struct elementwise *args, const struct storer *storers)
{
    const uint64_t words[] = {(uintptr_t)kernel->kernel.class, kernel->kernel.detail_size,
                              kernel->arg_count, builder->skip_if.offset, builder->skip_if.size};
    NOTE(call, words);
    text_append_bytes(&call->key, kernel->kernel.detail, kernel->kernel.detail_size);
    for (unsigned a = 0; a < kernel->arg_count; a++)
        note_elementwise(call, &args[a]);
    note_storer(call, &storers[0]);
    if (kernel->kernel.second_output)
        note_storer(call, &storers[1]);
}

static void redirect_region(struct plan_region *region, const struct call *from,
                            const struct call *to)
{
    size_t i = find_memory(from, region);
    if (i < from->memories.count) {
        region->space = to->memories.items[i].space;
        region->index = to->memories.items[i].index;
    } else if (region->space == SPACE_SCRATCH && region->index >= from->first_block) {
        region->index += (uint32_t)(to->first_block - from->first_block);
    }
}

static void redirect_scalar(uint32_t *scalar, const struct call *from, const struct call *to)
{
    if (*scalar >= from->first_scalar)
        *scalar += (uint32_t)(to->first_scalar - from->first_scalar);
    else
        *scalar = to->scalars.items[find_scalar(from, *scalar)];
}

static void copy_steps(struct builder *builder, const struct call *from, const struct call *to)
{
    for (size_t i = from->first_block; i < from->end_block; i++)
        builder_constant(builder, builder->blocks.items[i].contents, builder->blocks.items[i].size);
    for (size_t i = from->first_scalar; i < from->end_scalar; i++)
        builder_scalar(builder, builder->plan->scalars.items[i]);
    for (size_t i = from->first_step; i < from->end_step; i++) {
        struct plan_step step = builder->plan->steps.items[i];
        step.accesses =
            arena_copy(builder->arena, step.accesses, step.access_count * sizeof *step.accesses);
        for (uint32_t a = 0; a < step.access_count; a++)
            redirect_region(&step.accesses[a].region, from, to);

        size_t count = step.params.slots.count;
        struct plan_slot *slots =
            arena_copy(builder->arena, step.params.slots.items, count * sizeof *slots);
        for (size_t s = 0; s < count; s++)
            if (slots[s].kind == SLOT_SCALAR)
                redirect_scalar(&slots[s].index, from, to);
        step.params.slots.items = slots;
        *ARRAY_PUSH(builder->arena, &builder->plan->steps) = step;
    }
}

static void remember(const struct builder *builder, struct table *known, struct call *call)
{
    call->end_step = builder->plan->steps.count;
    call->end_block = builder->blocks.count;
    call->end_scalar = builder->plan->scalars.count;
    table_insert(known, arena_copy(call->arena, call->key.chars, call->key.length),
                 call->key.length, arena_copy(call->arena, call, sizeof *call));
}

void step_memo_add_steps(struct builder *builder, struct table *known, const struct node *kernel,
                         const struct elementwise *args, const struct storer *storers)
{
    struct call call = {.arena = builder->temp_arena,
                        .first_step = builder->plan->steps.count,
                        .first_block = builder->blocks.count,
                        .first_scalar = builder->plan->scalars.count};
    describe(&call, builder, kernel, args, storers);
    const struct call *earlier = table_find(known, alloc_checked_text(&call.key), call.key.length);
    if (earlier) {
        copy_steps(builder, earlier, &call);
    } else {
        uint32_t statuses = builder->plan->status_count;
        kernel->kernel.class->add_steps(builder, kernel->kernel.detail, args, storers);
        if (builder->plan->status_count == statuses) /* A copy would need statuses of its own. */
            remember(builder, known, &call);
    }
    text_free(&call.key);
}
