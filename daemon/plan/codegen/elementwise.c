/* Walks, rewrites and estimates the cost of elementwise expressions. */
#include "plan/codegen/elementwise.h"

#include <stdlib.h>

#include "plan/codegen/launch.h"

/* Rough averages over the functions in kernels/lib/math.glsl. */
enum { FLOPS_PER_CALL = 16, F64_SLOWDOWN = 16 };

struct term *term_create(struct arena *arena, struct term term)
{
    term.mark = 0;
    return arena_copy(arena, &term, sizeof term);
}

struct term *term_zero(struct builder *builder, enum dtype dtype)
{
    const struct term term = {
        .kind = TERM_NUMBER, .dtype = dtype, .scalar = builder_scalar(builder, 0)};
    return term_create(builder->temp_arena, term);
}

/* Marks each listed term with its position plus 1. The recursion is as deep as one fused group. */
static void list_terms(struct arena *arena, struct term *term, struct term_list *list)
{
    if (term->mark)
        return;
    for (unsigned a = 0; a < term->arg_count; a++)
        list_terms(arena, term->args[a], list);
    *ARRAY_PUSH(arena, &list->terms) = term;
    term->mark = list->terms.count;
}

struct term_list elementwise_terms(struct arena *arena, const struct elementwise *elementwise)
{
    struct term_list list = {0};
    list_terms(arena, elementwise->root, &list);
    list.args = arena_alloc(arena, list.terms.count, sizeof *list.args);
    for (size_t i = 0; i < list.terms.count; i++)
        for (unsigned a = 0; a < list.terms.items[i]->arg_count; a++)
            list.args[i][a] = list.terms.items[i]->args[a]->mark - 1;
    for (size_t i = 0; i < list.terms.count; i++)
        list.terms.items[i]->mark = 0;
    return list;
}

struct elementwise elementwise_of_view(struct arena *arena, const struct view *view)
{
    const struct term load = {.kind = TERM_LOAD,
                              .dtype = view->type.dtype,
                              .layout = view->layout,
                              .region = view->region};
    return (struct elementwise){view->type.shape, term_create(arena, load)};
}

bool elementwise_as_view(const struct elementwise *elementwise, struct view *out)
{
    const struct term *root = elementwise->root;
    *out = (struct view){{root->dtype, elementwise->shape}, root->region, root->layout};
    return root->kind == TERM_LOAD;
}

static bool has_layout(const struct term *term)
{
    return term->kind == TERM_LOAD || term->kind == TERM_INDEX;
}

/* Lists a copy of the expression, which the caller may change. Its root is the last term. */
static struct term_list copy_terms(struct arena *arena, const struct elementwise *elementwise)
{
    struct term_list list = elementwise_terms(arena, elementwise);
    for (size_t i = 0; i < list.terms.count; i++) {
        struct term *copy = term_create(arena, *list.terms.items[i]);
        for (unsigned a = 0; a < copy->arg_count; a++)
            copy->args[a] = list.terms.items[list.args[i][a]];
        list.terms.items[i] = copy;
    }
    return list;
}

static struct elementwise elementwise_of_list(const struct term_list *list,
                                              const struct shape *shape)
{
    return (struct elementwise){*shape, list->terms.items[list->terms.count - 1]};
}

struct elementwise elementwise_reindex(struct arena *arena, const struct elementwise *elementwise,
                                       const struct reindex *reindex)
{
    if (elementwise->root->kind == TERM_NUMBER)
        return (struct elementwise){reindex->shape, elementwise->root};
    struct term_list list = copy_terms(arena, elementwise);
    for (size_t i = 0; i < list.terms.count; i++) {
        struct term *term = list.terms.items[i];
        if (has_layout(term))
            term->layout = layout_reindex(&term->layout, reindex);
    }
    return elementwise_of_list(&list, &reindex->shape);
}

bool elementwise_reshape(struct arena *arena, const struct elementwise *elementwise,
                         const struct shape *shape, struct elementwise *out)
{
    struct term_list list = copy_terms(arena, elementwise);
    for (size_t i = 0; i < list.terms.count; i++) {
        struct term *term = list.terms.items[i];
        if (has_layout(term) &&
            !layout_reshape(&term->layout, &elementwise->shape, shape, &term->layout))
            return false;
    }
    *out = elementwise_of_list(&list, shape);
    return true;
}

struct elementwise elementwise_take_result(struct arena *arena,
                                           const struct elementwise *elementwise,
                                           const struct node *writer)
{
    struct term_list list = copy_terms(arena, elementwise);
    for (size_t i = 0; i < list.terms.count; i++)
        if (list.terms.items[i]->writer == writer)
            list.terms.items[i]->kind = TERM_RESULT;
    return elementwise_of_list(&list, &elementwise->shape);
}

/* What a load reads, counting a broadcast element once. */
static uint64_t bytes_loaded(const struct term *term, const struct shape *shape)
{
    if (term->kind != TERM_LOAD)
        return 0;
    uint64_t bytes = dtype_size(term->dtype);
    for (unsigned i = 0; i < shape->rank; i++)
        bytes *= term->layout.strides[i] != 0 ? shape->dims[i] : 1;
    return bytes;
}

static int nearest_axis(const struct layout *layout, const struct shape *shape)
{
    int best = -1;
    for (int i = 0; i < (int)shape->rank; i++)
        if (shape->dims[i] > 1 && layout->strides[i] != 0 &&
            (best < 0 || llabs(layout->strides[i]) <= llabs(layout->strides[best])))
            best = i;
    return best;
}

int elementwise_fast_axis(struct arena *arena, const struct elementwise *elementwise)
{
    const struct shape *shape = &elementwise->shape;
    uint64_t votes[SHAPE_MAX_RANK] = {0};
    struct term_list list = elementwise_terms(arena, elementwise);
    for (size_t i = 0; i < list.terms.count; i++) {
        int axis = nearest_axis(&list.terms.items[i]->layout, shape);
        if (axis >= 0)
            votes[axis] += bytes_loaded(list.terms.items[i], shape);
    }
    int best = -1;
    for (int i = 0; i < (int)shape->rank; i++)
        if (shape->dims[i] > 1 && (best < 0 || votes[i] >= votes[best]))
            best = i;
    return best;
}

uint64_t elementwise_cost_ns(struct builder *builder, const struct elementwise *elementwise)
{
    uint64_t bytes = 0;
    double flops = 0;
    struct term_list list = elementwise_terms(builder->temp_arena, elementwise);
    for (size_t i = 0; i < list.terms.count; i++) {
        const struct term *term = list.terms.items[i];
        bytes += bytes_loaded(term, &elementwise->shape);
        flops += FLOPS_PER_CALL * (term->dtype == DTYPE_F64 ? F64_SLOWDOWN : 1);
    }
    return cost_of_bytes(builder->caps, bytes) +
           cost_of_flops(builder->caps, flops * (double)shape_count(&elementwise->shape));
}
