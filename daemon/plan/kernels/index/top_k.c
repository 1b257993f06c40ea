/* A partial sort, and then kernels/index/top_k.comp. */
#include "plan/kernels/index/index.h"
#include "plan/kernels/index/lookup.h"
#include "plan/kernels/sort/sort.h"

static void add_steps(struct builder *builder, const void *detail, const struct elementwise *args,
                      const struct storer *storers)
{
    const struct top_k *top = detail;
    const struct sort_entries sorted = sort_add_steps(builder, &args[0], top->k, top->largest);

    struct elementwise x = args[0];
    struct storer values = storers[0];
    storer_move_as_bits(builder, &x, &values);
    const struct coordinates coordinates = lookup_coordinates(x.shape.rank - 1);
    struct cells cells = lookup_cells(&x.shape, x.shape.rank - 1);
    cells.rows = top->k;

    struct launch launch = lookup_begin(builder, "index/top_k.comp", &cells, x.root->dtype);
    launch_define(&launch, "INDICES", top->with_indices);
    launch_reads(&launch, "positions", sorted.positions);
    loader_attach(&launch, "load", &x, &coordinates);
    storer_attach(&launch, "store", &values, &(struct storer_layout){top->k, 1, x.root->dtype});
    if (top->with_indices)
        storer_attach(&launch, "store_index", &storers[1],
                      &(struct storer_layout){top->k, 1, DTYPE_I64});
    lookup_end(&launch, "top_k", &cells,
               lookup_cost_ns(builder, &x, &cells) + storer_cost_ns(builder, &values));
}

struct node *top_k_node(struct graph *graph, struct node *x, uint64_t k, bool largest,
                        struct node **indices)
{
    static const struct kernel_class class = {.role = ROLE_TOP_K, .add_steps = add_steps};
    const struct top_k top = {k, largest, indices != NULL};
    struct array_type type = x->type;
    type.shape.dims[type.shape.rank - 1] = k;
    struct node *values = graph_kernel(graph, &class, &top, sizeof top, &type, &x, 1);
    if (indices)
        *indices = graph_second_output(graph, values, &(struct array_type){DTYPE_I64, type.shape});
    return values;
}
