/* Launches kernels/index/gather.comp. */
#include "plan/kernels/index/gather.h"

#include "plan/kernels/index/lookup.h"

static void add_steps(struct builder *builder, const void *detail, const struct formula *args,
                      const struct sink *sinks)
{
    const struct lookup_axis *along = detail;
    const struct formula *index = &args[1];
    struct formula x = args[0];
    struct sink sink = sinks[0];
    sink_move_as_bits(builder, &x, &sink);

    const struct coordinates coordinates = lookup_coordinates(along->axis);
    const struct cells from = lookup_cells(&x.shape, along->axis);
    const struct cells to = {from.batches, shape_count(&index->shape), from.columns};
    struct launch launch = lookup_begin(builder, "index/gather.comp", &to, x.root->dtype);
    lookup_attach_index(&launch, index, from.rows, along->op);
    source_attach(&launch, "load", &x, &coordinates);
    sink_attach(&launch, "store", &sink, &(struct sink_layout){to.rows, to.columns, x.root->dtype});

    lookup_end(&launch, "gather", &to,
               lookup_cost_ns(builder, &x, &to) + sink_cost_ns(builder, &sink));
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
