/* Launches kernels/index/gather.comp. */
#include "plan/kernels/index/index.h"
#include "plan/kernels/index/lookup.h"

enum {
    CELLS_PER_THREAD = 4,
    FUSED_CELLS_PER_THREAD = 2, /* The fused code is repeated for each. */
};

/* Takes each two elements of the last axis as one unsigned integer, if that is aligned. */
static bool pair_up(struct view *view)
{
    unsigned last = view->type.shape.rank - 1;
    struct layout *layout = &view->layout;
    if (view->type.shape.dims[last] % 2 != 0 || layout->strides[last] != 1 ||
        !view_starts_aligned(view, 2))
        return false;
    for (unsigned i = 0; i < last; i++) {
        if (layout->strides[i] % 2 != 0)
            return false;
        layout->strides[i] /= 2;
    }
    layout->offset /= 2;
    view->type.shape.dims[last] /= 2;
    view->type.dtype = view->type.dtype == DTYPE_U8 ? DTYPE_U16 : DTYPE_U32;
    return true;
}

/* Moves rows of u8 or u16 as fewer and wider elements, up to u32, so that a cell has 16 bytes. */
static void widen(struct builder *builder, unsigned axis, struct elementwise *x, struct view *to)
{
    struct view from;
    if (axis == x->shape.rank - 1 || !elementwise_as_view(x, &from))
        return;
    struct view paired = *to;
    while (dtype_size(from.type.dtype) < sizeof(uint32_t) && pair_up(&from) && pair_up(&paired)) {
        *x = elementwise_of_view(builder->temp_arena, &from);
        *to = paired;
    }
}

static void add_steps(struct builder *builder, const void *detail, const struct elementwise *args,
                      const struct storer *storers)
{
    const struct lookup_axis *along = detail;
    const struct elementwise *index = &args[1];
    struct elementwise x = args[0];
    struct storer storer = storers[0];
    bool as_bits = storer_move_as_bits(builder, &x, &storer);
    if (as_bits)
        widen(builder, along->axis, &x, &storer.destination);
    unsigned per_thread = as_bits ? CELLS_PER_THREAD : FUSED_CELLS_PER_THREAD;

    const struct coordinates coordinates = lookup_coordinates(along->axis);
    const struct cells from = lookup_cells(&x.shape, along->axis);
    const struct cells to = {from.batches, shape_count(&index->shape), from.columns};
    struct launch launch = lookup_begin(builder, "index/gather.comp", &to, x.root->dtype);
    launch_define(&launch, "CELLS", per_thread);
    lookup_attach_index(&launch, index, from.rows, along->op);
    loader_attach(&launch, "load", &x, &coordinates);
    storer_attach(&launch, "store", &storer,
                  &(struct storer_layout){to.rows, to.columns, x.root->dtype});

    lookup_end_several(&launch, "gather", &to, per_thread,
                       lookup_cost_ns(builder, &x, &to) + storer_cost_ns(builder, &storer));
}

static int carry_axis(const struct node *node, unsigned arg, unsigned axis)
{
    const struct lookup_axis *along = node->kernel.detail;
    if (arg == 1)
        return (int)(along->axis + axis);
    if (axis == along->axis)
        return AXIS_MIXED;
    return (int)(axis < along->axis ? axis : axis + node->args[1]->type.shape.rank - 1);
}

struct node *gather_node(struct graph *graph, struct node *x, struct node *index, unsigned axis,
                         const struct shape *shape)
{
    static const struct kernel_class class = {.add_steps = add_steps, .carry_axis = carry_axis};
    const struct lookup_axis along = {axis, graph->op};
    return graph_kernel(graph, &class, &along, sizeof along,
                        &(struct array_type){x->type.dtype, *shape}, (struct node *[]){x, index},
                        2);
}
