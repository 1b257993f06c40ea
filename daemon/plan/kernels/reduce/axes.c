/* A transposed input is read in the order in which it is stored, and its results scattered. */
#include "plan/kernels/reduce/axes.h"

/* Orders the axes from the largest stride to the smallest. Those of one element come first. */
static void order_by_stride(struct arena *arena, const struct elementwise *x, unsigned *order)
{
    unsigned place = 0;
    for (unsigned i = 0; i < x->shape.rank; i++)
        if (x->shape.dims[i] == 1)
            order[place++] = i;
    struct elementwise rest = *x;
    for (unsigned i = x->shape.rank; i-- > place;) {
        order[i] = (unsigned)elementwise_fast_axis(arena, &rest);
        rest.shape.dims[order[i]] = 1;
    }
}

static void restore_reduced_order(const bool *reduced, unsigned rank, unsigned *order)
{
    unsigned place = 0;
    for (unsigned axis = 0; axis < rank; axis++) {
        if (!reduced[axis])
            continue;
        while (!reduced[order[place]])
            place++;
        order[place++] = axis;
    }
}

/* The columns of REDUCE_COLUMNS are the last run of kept axes. */
static struct coordinates assign(const bool *reduced, unsigned rank, const unsigned *order,
                                 enum reduce_direction direction)
{
    struct coordinates coordinates = {0};
    enum coordinate kept = direction == REDUCE_ROWS ? COORDINATE_BATCH : COORDINATE_COLUMN;
    bool met_kept = false;
    for (unsigned i = rank; i-- > 0;) {
        if (reduced[order[i]]) {
            coordinates.of_axis[i] = direction == REDUCE_ROWS ? COORDINATE_COLUMN : COORDINATE_ROW;
            kept = met_kept ? COORDINATE_BATCH : kept;
        } else {
            coordinates.of_axis[i] = kept;
            met_kept = true;
        }
    }
    return coordinates;
}

static struct layout layout_of_results(const bool *reduced, struct shape shape)
{
    for (unsigned i = 0; i < shape.rank; i++)
        shape.dims[i] = reduced[i] ? 1 : shape.dims[i];
    struct layout layout = layout_dense(&shape);
    for (unsigned i = 0; i < shape.rank; i++)
        layout.strides[i] = reduced[i] ? 0 : layout.strides[i];
    return layout;
}

struct reduce_axes reduce_axes_sort(struct arena *arena, const struct elementwise *x,
                                    const struct reduction *reduction, bool in_order)
{
    const bool *reduced = reduction->reduced;
    unsigned rank = x->shape.rank;
    unsigned order[SHAPE_MAX_RANK] = {0};
    order_by_stride(arena, x, order);
    if (in_order)
        restore_reduced_order(reduced, rank, order);

    enum reduce_direction direction =
        rank == 0 || reduced[order[rank - 1]] ? REDUCE_ROWS : REDUCE_COLUMNS;
    if (reduction->variant)
        direction = reduction->variant->direction;
    const struct reindex sorted = reindex_permute(&x->shape, order);
    const struct layout results = layout_of_results(reduced, x->shape);
    return (struct reduce_axes){
        .x = elementwise_reindex(arena, x, &sorted),
        .coordinates = assign(reduced, rank, order, direction),
        .results = layout_reindex(&results, &sorted),
        .direction = direction,
    };
}
