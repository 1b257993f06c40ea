/* LU factorisation with partial pivoting, for solving and for determinants.
 *
 * It is right-looking, on two levels. Each panel updates only the rest of its block of columns, and
 * each block then updates the rest of the matrix with one large product. Right-hand sides are more
 * columns of the matrix, so they are pivoted and eliminated with it, and L need not be kept. */
#include "plan/codegen/indexing.h"
#include "plan/kernels/linalg/linalg.h"
#include "plan/kernels/linalg/panel.h"
#include "plan/kernels/linalg/substitute.h"
#include "plan/kernels/map.h"

enum { BLOCK_COLUMNS = 256 };

/* Factors the first columns of `a`, one for each pivot, and updates the others up to `end`. */
static void factor_block(struct builder *builder, const struct view *a, const struct view *pivots,
                         uint64_t end)
{
    enum dtype dtype = a->type.dtype;
    uint64_t count = matrices_count(a), columns = matrices_columns(pivots);
    const struct panel_tiling tiling =
        panel_tiling_of(builder->caps, dtype, matrices_rows(a), matrices_rows(a));
    const struct plan_region moves =
        builder_scratch(builder, count * min_u64(tiling.width, columns) * 2 * sizeof(uint32_t));

    for (uint64_t start = 0; start < columns; start += tiling.width) {
        uint64_t width = min_u64(tiling.width, columns - start), next = start + width;
        uint64_t rows = matrices_rows(a) - start;
        const struct view panel = matrices_block(a, start, rows, start, width);
        const struct view own_pivots = matrices_block(pivots, 0, 1, start, width);
        struct launch launch = panel_launch(builder, "linalg/lu_panel.comp", &tiling, &panel,
                                            panel_is_aligned(&panel));
        matrices_attach(&launch, "a", &panel, true);
        matrices_attach(&launch, "pivots", &own_pivots, true);
        launch_writes(&launch, "moves", moves);
        panel_launch_end(&launch, "lu_panel", &tiling, dtype, count);
        if (next == matrices_columns(a))
            break;

        const struct view remaining = matrices_block(a, start, rows, 0, matrices_columns(a));
        substitute_beside_panel(builder, &remaining, moves, start, width, end);
        const struct view l = matrices_block(a, next, rows - width, start, width);
        const struct view u = matrices_block(a, start, width, next, end - next);
        const struct view rest = matrices_block(a, next, rows - width, next, end - next);
        matrices_subtract_product(builder, &rest, &l, &u);
    }
}

/* Leaves U in the upper triangle of `a`, and inv(L) @ P @ b in place of any further columns b. */
static void factor(struct builder *builder, const struct view *a, const struct view *pivots)
{
    uint64_t n = matrices_rows(a);
    for (uint64_t start = 0; start < n; start += BLOCK_COLUMNS) {
        uint64_t rows = n - start, columns = matrices_columns(a) - start;
        uint64_t width = min_u64(BLOCK_COLUMNS, rows);
        const struct view block = matrices_block(a, start, rows, start, columns);
        const struct view own_pivots = matrices_block(pivots, 0, 1, start, width);
        factor_block(builder, &block, &own_pivots, width == rows ? columns : width);
        if (width == rows)
            break;

        const struct view top = matrices_block(&block, 0, width, 0, width);
        const struct view l = matrices_block(&block, width, rows - width, 0, width);
        const struct view u = matrices_block(&block, 0, width, width, columns - width);
        const struct view rest =
            matrices_block(&block, width, rows - width, width, columns - width);
        substitute_add_steps(builder, &(struct substitution){.unit = true}, &top, &u);
        matrices_subtract_product(builder, &rest, &l, &u);
    }
}

/* Copies `a`, with room beside it for more columns. If there will be products, columns of zeros
 * fill up the last quad, so that those move whole quads. */
static struct view augment(struct builder *builder, const struct elementwise *a, uint64_t more)
{
    const struct shape shape = matrices_shape(&a->shape);
    enum dtype dtype = a->root->dtype;
    uint64_t n = shape.dims[1], used = n + more;
    bool one_panel = n <= panel_tiling_of(builder->caps, dtype, n, n).width;
    uint64_t columns = one_panel ? used : round_up(used, QUAD_WIDTH);
    const struct view whole = matrices_scratch(builder, dtype, shape.dims[0], n, columns);
    const struct view square = matrices_block(&whole, 0, n, 0, n);
    const struct view padding = matrices_block(&whole, 0, n, used, columns - used);
    matrices_assign(builder, &square, a);
    matrices_fill(builder, &padding, 0);
    return whole;
}

/* The right-hand sides, in the result's shape. A batch axis along which `a` is broadcast runs
 * across their columns, so that each matrix is factored only once. */
static struct view spread_sides(const struct view *sides, const struct shape *a,
                                const struct shape *result)
{
    unsigned rank = result->rank;
    struct view spread = {{sides->type.dtype, *result}, sides->region, {sides->layout.offset, {0}}};
    int64_t *strides = spread.layout.strides;
    int64_t across_matrices = sides->layout.strides[0];
    int64_t across_columns = (int64_t)result->dims[rank - 1];
    strides[rank - 1] = 1;
    strides[rank - 2] = sides->layout.strides[1];
    for (unsigned back = 3; back <= rank; back++) {
        bool broadcast = back > a->rank || a->dims[a->rank - back] == 1;
        int64_t *stride = broadcast ? &across_columns : &across_matrices;
        strides[rank - back] = *stride;
        *stride *= (int64_t)result->dims[rank - back];
    }
    return spread;
}

struct solve_detail {
    enum triangle triangle;
    size_t op;
};

static void add_solve_steps(struct builder *builder, const void *context,
                            const struct elementwise *args, const struct storer *storers)
{
    const struct solve_detail *detail = context;
    const struct view *result = &storers[0].destination;
    const struct shape *shape = &result->type.shape, a_shape = matrices_shape(&args[0].shape);
    enum dtype dtype = result->type.dtype;
    uint64_t count = a_shape.dims[0], n = a_shape.dims[1];
    uint64_t columns = shape_count(shape) / (count * n);

    struct view whole = {0}, triangle, sides;
    if (detail->triangle == TRIANGLE_NONE) {
        whole = augment(builder, &args[0], columns);
        triangle = matrices_block(&whole, 0, n, 0, n);
        sides = matrices_block(&whole, 0, n, n, columns);
    } else {
        triangle = matrices_of_argument(builder, &args[0]);
        sides = matrices_scratch(builder, dtype, count, n, columns);
    }
    const struct view spread = spread_sides(&sides, &args[0].shape, shape);
    const struct reindex broadcast = reindex_broadcast(&args[1].shape, shape);
    const struct elementwise b = elementwise_reindex(builder->temp_arena, &args[1], &broadcast);
    map_add_step(builder, &b, &spread);

    if (detail->triangle == TRIANGLE_NONE) {
        const struct view pivots = matrices_scratch(builder, dtype, count, 1, n);
        factor(builder, &whole, &pivots);
    }
    const struct plan_check check = {CHECK_SINGULAR, .op = detail->op, .extent = count,
                                     .most_raises = count * n};
    const struct substitution how = {.upper = detail->triangle != TRIANGLE_LOWER,
                                     .singular = builder_check(builder, check)};
    substitute_add_steps(builder, &how, &triangle, &sides);
    matrices_copy(builder, result, &spread);
}

/* The columns of b are independent, as well as the batches. */
static int carry_solve_axis(const struct node *node, unsigned arg, unsigned axis)
{
    unsigned rank = node->args[arg]->type.shape.rank;
    bool carried = axis + 2 < rank || (arg == 1 && axis + 1 == rank);
    return carried ? (int)(axis + node->type.shape.rank - rank) : AXIS_MIXED;
}

struct node *solve_node(struct graph *graph, struct node *a, struct node *b,
                        const struct shape *shape, enum triangle triangle)
{
    static const struct kernel_class class = {.add_steps = add_solve_steps,
                                              .carry_axis = carry_solve_axis};
    const struct solve_detail detail = {triangle, graph->op};
    return graph_keep(graph, graph_kernel(graph, &class, &detail, sizeof detail,
                                          &(struct array_type){a->type.dtype, *shape},
                                          (struct node *[]){a, b}, 2));
}

static void add_pivots_steps(struct builder *builder, const void *detail,
                             const struct elementwise *args, const struct storer *storers)
{
    (void)detail;
    const struct view a = augment(builder, &args[0], 0);
    const struct shape shape = {3, {matrices_count(&a), 1, matrices_rows(&a)}};
    const struct view pivots = matrices_split(&storers[0].destination, &shape);
    factor(builder, &a, &pivots);
}

struct node *pivots_node(struct graph *graph, struct node *x)
{
    static const struct kernel_class class = {.add_steps = add_pivots_steps,
                                              .carry_axis = matrices_carry_batch};
    struct array_type type = x->type;
    type.shape.dims[--type.shape.rank] = 0;
    return graph_keep(graph, graph_kernel(graph, &class, "", 0, &type, &x, 1));
}
