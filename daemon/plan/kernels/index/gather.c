/* Launches kernels/index/gather.comp. */
#include "plan/kernels/index/index.h"
#include "plan/kernels/index/lookup.h"

static void add_steps(struct builder *builder, const void *detail, const struct elementwise *args,
                      const struct storer *storers)
{
    const struct lookup_axis *along = detail;
    const struct elementwise *index = &args[1];
    struct elementwise x = args[0];
    struct storer storer = storers[0];
    storer_move_as_bits(builder, &x, &storer);

    const struct coordinates coordinates = lookup_coordinates(along->axis);
    const struct cells from = lookup_cells(&x.shape, along->axis);
    const struct cells to = {from.batches, shape_count(&index->shape), from.columns};
    struct launch launch = lookup_begin(builder, "index/gather.comp", &to, x.root->dtype);
    lookup_attach_index(&launch, index, from.rows, along->op);
    loader_attach(&launch, "load", &x, &coordinates);
    storer_attach(&launch, "store", &storer,
                  &(struct storer_layout){to.rows, to.columns, x.root->dtype});

    lookup_end(&launch, "gather", &to,
               lookup_cost_ns(builder, &x, &to) + storer_cost_ns(builder, &storer));
}

struct node *gather_node(struct graph *graph, struct node *x, struct node *index, unsigned axis,
                         const struct shape *shape)
{
    static const struct kernel_class class = {.add_steps = add_steps};
    const struct lookup_axis along = {axis, graph->op};
    return graph_kernel(graph, &class, &along, sizeof along,
                        &(struct array_type){x->type.dtype, *shape}, (struct node *[]){x, index},
                        2);
}
