/* Builds each offered operand's expression, and asks the product how it would use them. */
#include "plan/passes/prologue.h"

#include <string.h>

#include "plan/graph/code_size.h"
#include "plan/kernels/matmul/matmul.h"
#include "plan/kernels/matmul/staged_norm.h"

struct offer {
    struct node *node; /* NULL if the operand has nothing to offer. */
    struct node *norm; /* The norm in its expression, if any. It may be the node itself. */
    struct elementwise expression;
};

/* The node's expression, with a term for the norm in place of each load of the norm's result. */
static bool expression_of(struct builder *builder, const struct offer *offer,
                          struct elementwise *out)
{
    struct arena *arena = builder->temp_arena;
    const struct node *node = offer->node, *norm = offer->norm;
    *out = node == norm ? node->elementwise : node->pending;
    if (!norm)
        return true;

    struct elementwise normalised = staged_norm_of(builder, norm);
    if (!elementwise_reshape(arena, &normalised, &out->shape, &normalised))
        return false;
    *out = elementwise_take_result(arena, out, norm);
    struct term_list list = elementwise_terms(arena, out);
    for (size_t i = 0; i < list.terms.count; i++)
        if (list.terms.items[i]->kind == TERM_RESULT)
            *list.terms.items[i] = *normalised.root;
    return true;
}

/* The extent of the operand along which it is multiplied, if that is its last of more than 1. */
static uint64_t contiguous_depth(const struct shape *shape, bool is_b)
{
    uint64_t last = shape->dims[shape->rank - 1];
    return !is_b ? last : last == 1 ? shape->dims[shape->rank - 2] : 0;
}

/* The operand must be the whole of an offered node: reshaped, and perhaps then transposed. */
static struct offer offer_of(struct builder *builder, const struct elementwise *operand, bool is_b)
{
    struct arena *arena = builder->temp_arena;
    const struct offer none = {0};
    struct node *node = operand->root->writer;
    if (!node || !node->offered || !node->deferred ||
        shape_count(&operand->shape) != shape_count(&node->type.shape))
        return none;
    struct offer offer = {node, node->kind == NODE_KERNEL ? node : node->norm, {{0}, NULL}};

    bool transposed = !layout_is_dense(&operand->root->layout, &operand->shape);
    const struct reindex order =
        transposed ? reindex_transpose(&operand->shape) : reindex_identity(&operand->shape);
    const struct layout stored = layout_reindex(&operand->root->layout, &order);
    if (!layout_is_dense(&stored, &order.shape))
        return none;
    const struct shape *rows = offer.norm ? &offer.norm->type.shape : NULL;
    if (rows && (transposed || rows->dims[rows->rank - 1] != contiguous_depth(&order.shape, is_b)))
        return none;

    struct elementwise *x = &offer.expression;
    if (!expression_of(builder, &offer, x) || !elementwise_reshape(arena, x, &order.shape, x))
        return none;
    if (transposed) {
        const struct reindex back = reindex_transpose(&order.shape);
        *x = elementwise_reindex(arena, x, &back);
    }
    struct term_list list = elementwise_terms(arena, x);
    return code_size_of_terms(&list, CODE_SIZE_LOAD) <= CODE_LIMIT_PROLOGUE ? offer : none;
}

/* Packing cannot summarise rows. Its operands are large, so it takes no work that it would repeat,
 * or that an epilogue can do before the first store. */
static bool is_worth_it(const struct offer *offer, enum matmul_prologue use)
{
    return use == PROLOGUE_STAGED || (use == PROLOGUE_PACKED && !offer->norm &&
                                      !offer->node->has_kernel && !offer->node->shared);
}

/* Substitutes the offers that have a node, if the product takes them together. */
static bool try_offers(struct builder *builder, struct node *product, const struct offer offers[2],
                       struct elementwise *args)
{
    struct elementwise tried[KERNEL_MAX_ARGS] = {0};
    memcpy(tried, args, product->arg_count * sizeof *args);
    for (unsigned a = 0; a < 2; a++)
        if (offers[a].node)
            tried[a] = offers[a].expression;
    enum matmul_prologue use = matmul_prologue_of(builder, product, tried);
    for (unsigned a = 0; a < 2; a++)
        if (offers[a].node && !is_worth_it(&offers[a], use))
            return false;

    for (unsigned a = 0; a < 2; a++) {
        args[a] = tried[a];
        if (offers[a].node)
            offers[a].node->fused_into = product;
        if (offers[a].norm)
            offers[a].norm->fused_into = product;
    }
    return true;
}

void prologue_substitute(struct builder *builder, struct node *product, struct elementwise *args)
{
    if (shape_count(&product->type.shape) == 0 || shape_count(&args[0].shape) == 0)
        return;
    const struct offer a = offer_of(builder, &args[0], false), none = {0};
    const struct offer b = offer_of(builder, &args[1], true);
    if (a.node && b.node && try_offers(builder, product, (struct offer[]){a, b}, args))
        return;
    if (a.node && try_offers(builder, product, (struct offer[]){a, none}, args))
        return;
    if (b.node)
        try_offers(builder, product, (struct offer[]){none, b}, args);
}
