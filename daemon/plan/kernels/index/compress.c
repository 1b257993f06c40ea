/* Launches kernels/index/compress.comp. */
#include "plan/kernels/index/index.h"
#include "plan/kernels/index/lookup.h"

static void add_steps(struct builder *builder, const void *detail, const struct elementwise *args,
                      const struct storer *storers)
{
    unsigned axis = *(const unsigned *)detail;
    struct elementwise x = args[0];
    struct storer storer = storers[0];
    unsigned per_thread = lookup_prepare_move(builder, axis, &x, &storer);

    const struct coordinates coordinates = lookup_coordinates(axis), flat = coordinates_flat();
    const struct cells cells = lookup_cells(&x.shape, axis);
    struct launch launch = lookup_begin(builder, "index/compress.comp", &cells, x.root->dtype);
    launch_define(&launch, "CELLS", per_thread);
    loader_attach(&launch, "load_rank", &args[1], &flat);
    loader_attach(&launch, "load", &x, &coordinates);
    storer_attach(&launch, "store", &storer,
                  &(struct storer_layout){cells.rows, cells.columns, x.root->dtype});
    lookup_end_several(&launch, "compress", &cells, per_thread,
                       cells.batches * elementwise_cost_ns(builder, &args[1]) +
                           elementwise_cost_ns(builder, &x) + storer_cost_ns(builder, &storer));
}

static int carry_axis(const struct node *node, unsigned arg, unsigned axis)
{
    return arg == 1 || axis == *(const unsigned *)node->kernel.detail ? AXIS_MIXED : (int)axis;
}

struct node *compress_node(struct graph *graph, struct node *x, struct node *ranks, unsigned axis)
{
    static const struct kernel_class class = {.add_steps = add_steps, .carry_axis = carry_axis};
    return graph_kernel(graph, &class, &axis, sizeof axis, &x->type, (struct node *[]){x, ranks},
                        2);
}
