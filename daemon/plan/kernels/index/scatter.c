/* scatter_add uses no atomics, so it adds in the same order every time. It sorts the updates by
 * destination row, and a thread for each result sums its own range of them. A tree of partial sums
 * keeps that fast and accurate: see kernels/index/scatter_sums.glsl. */
#include "plan/codegen/glsl.h"
#include "plan/kernels/index/index.h"
#include "plan/kernels/index/lookup.h"
#include "plan/kernels/sort/sort.h"

enum {
    FAN_IN = 16,
    ENTRIES_PER_UPDATE = 2, /* The most in the directory. Few rows then need any search. */
    FLOPS_PER_SEARCH = 256,
};

struct scatter {
    struct builder *builder;
    const struct elementwise *updates;
    struct coordinates coordinates;
    struct cells cells;      /* Of the updates. */
    struct storer sorted[2]; /* The rows that the updates go to, and their positions, as u32. */
    struct plan_region sums, directory;
    unsigned block_bits;
};

static void sort_by_row(struct scatter *scatter, const struct elementwise *index, uint64_t rows,
                        size_t op)
{
    struct builder *builder = scatter->builder;
    const struct cells cells = lookup_cells(&index->shape, 0);
    const struct storer found =
        storer_to_scratch(builder, &(struct array_type){DTYPE_U32, index->shape});
    struct launch launch = lookup_begin(builder, "index/scatter_rows.comp", &cells, DTYPE_U32);
    lookup_attach_index(&launch, index, rows, op);
    launch_writes(&launch, "found", found.destination.region);
    lookup_end(&launch, "scatter_rows", &cells,
               elementwise_cost_ns(builder, index) + storer_cost_ns(builder, &found));

    const struct elementwise keys = elementwise_of_view(builder->temp_arena, &found.destination);
    for (size_t i = 0; i < COUNT_OF(scatter->sorted); i++)
        scatter->sorted[i] = storer_to_scratch(builder, &found.destination.type);
    /* The key of a bad index has every bit set, so these bits still put it after the last row. */
    const struct sort_params params = {
        .keep = cells.rows, .low_bits = ceil_log2(rows + 1), .with_positions = true};
    sort_add_steps(builder, &params, &keys, scatter->sorted);
}

/* Declares what kernels/index/scatter_sums.glsl needs, except for the address of the sums. */
static struct launch begin_sums(const struct scatter *scatter, const char *file,
                                const struct cells *cells)
{
    enum dtype dtype = scatter->updates->root->dtype;
    struct launch launch = lookup_begin(scatter->builder, file, cells, dtype);
    launch_define(&launch, "FAN_IN", FAN_IN);
    launch_define_text(&launch, "DTYPE", dtype_name(dtype));
    launch_u32(&launch, "count", scatter->cells.rows);
    launch_u32(&launch, "batches", cells->batches);
    launch_u32(&launch, "columns", cells->columns);
    launch_reads(&launch, "keys", scatter->sorted[0].destination.region);
    launch_reads(&launch, "positions", scatter->sorted[1].destination.region);
    loader_attach(&launch, "load_update", scatter->updates, &scatter->coordinates);
    return launch;
}

static void add_tree(struct scatter *scatter)
{
    struct builder *builder = scatter->builder;
    struct cells cells = scatter->cells;
    uint64_t row_bytes = cells.batches * cells.columns * dtype_size(scatter->updates->root->dtype);
    scatter->sums = builder_scratch(builder, cells.rows / (FAN_IN - 1) * row_bytes);
    for (uint64_t level = 1; cells.rows >= FAN_IN; level++) {
        uint64_t cost_ns = lookup_cost_ns(builder, scatter->updates, &cells);
        cells.rows /= FAN_IN;
        struct launch launch = begin_sums(scatter, "index/scatter_tree.comp", &cells);
        launch_u32(&launch, "level", level);
        launch_writes(&launch, "sums", scatter->sums);
        lookup_end(&launch, "scatter_tree", &cells, cost_ns);
    }
}

/* Adds the step that fills in the directory of kernels/index/scatter_search.glsl. */
static void add_directory(struct scatter *scatter, uint64_t rows)
{
    struct builder *builder = scatter->builder;
    const struct cells *updates = &scatter->cells;
    scatter->block_bits = ceil_log2(divide_up(rows, updates->rows * ENTRIES_PER_UPDATE));
    const struct cells entries = {1, divide_up(rows, UINT64_C(1) << scatter->block_bits) + 1, 1};
    scatter->directory = builder_scratch(builder, entries.rows * sizeof(uint32_t));

    struct launch launch =
        lookup_begin(builder, "index/scatter_directory.comp", &entries, DTYPE_U32);
    launch_u32(&launch, "count", updates->rows);
    launch_u32(&launch, "row_count", rows);
    launch_u32(&launch, "block_bits", scatter->block_bits);
    launch_reads(&launch, "keys", scatter->sorted[0].destination.region);
    launch_writes(&launch, "directory", scatter->directory);
    lookup_end(&launch, "scatter_directory", &entries,
               cost_of_flops(builder->caps, (double)entries.rows * FLOPS_PER_SEARCH));
}

static void add_steps(struct builder *builder, const void *detail, const struct elementwise *args,
                      const struct storer *storers)
{
    const struct lookup_axis *along = detail;
    const struct elementwise *x = &args[0];
    const struct cells cells = lookup_cells(&x->shape, along->axis);
    struct scatter scatter = {
        .builder = builder,
        .updates = &args[2],
        .coordinates = lookup_coordinates(along->axis),
        .cells = lookup_cells(&args[2].shape, along->axis),
    };
    sort_by_row(&scatter, &args[1], cells.rows, along->op);
    add_directory(&scatter, cells.rows);
    add_tree(&scatter);

    struct launch launch = begin_sums(&scatter, "index/scatter_add.comp", &cells);
    launch_reads(&launch, "sums", scatter.sums);
    launch_reads(&launch, "directory", scatter.directory);
    launch_u32(&launch, "block_bits", scatter.block_bits);
    loader_attach(&launch, "load", x, &scatter.coordinates);
    storer_attach(&launch, "store", &storers[0],
                  &(struct storer_layout){cells.rows, cells.columns, x->root->dtype});
    lookup_end(&launch, "scatter_add", &cells,
               elementwise_cost_ns(builder, x) +
                   cost_of_flops(builder->caps, (double)shape_count(&x->shape) * FLOPS_PER_SEARCH) +
                   lookup_cost_ns(builder, scatter.updates, &scatter.cells) +
                   storer_cost_ns(builder, &storers[0]));
}

struct node *scatter_add_node(struct graph *graph, struct node *x, struct node *index,
                              struct node *updates, unsigned axis)
{
    static const struct kernel_class class = {.add_steps = add_steps};
    if (shape_count(&index->type.shape) == 0)
        return x;
    const struct lookup_axis along = {axis, graph->op};
    const struct array_type type = {glsl_held_dtype(x->type.dtype), x->type.shape};
    struct node *args[] = {graph_cast(graph, x, type.dtype), index, NULL};
    args[2] = graph_cast(graph, updates, type.dtype);
    struct node *sums =
        graph_kernel(graph, &class, &along, sizeof along, &type, args, COUNT_OF(args));
    return graph_cast(graph, sums, x->type.dtype);
}
