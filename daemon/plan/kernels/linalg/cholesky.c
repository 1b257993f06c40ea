/* Cholesky factorisation. The columns are halved until they are one panel, and between two halves a
 * product subtracts what the first contributes to the second. */
#include "plan/kernels/linalg/linalg.h"
#include "plan/kernels/linalg/panel.h"

enum {
    THREADS = 128, /* More than any width, so that some lanes are left for the rows below. */
    MAX_GPU_WIDTH = 64,
    MAX_CPU_WIDTH = 16, /* A wider panel takes a CPU much longer to compile. */
};

struct cholesky {
    struct builder *builder;
    struct view a, l; /* Products update `a`, so it is a copy unless there is only one panel. */
    struct panel_tiling tiling;
    struct plan_region indefinite;
};

static void add_panel(const struct cholesky *c, uint64_t start, uint64_t columns)
{
    const struct panel_tiling *tiling = &c->tiling;
    uint64_t rows = matrices_rows(&c->a) - start;
    uint64_t blocks = rows > columns ? divide_up(rows - columns, tiling->lanes - columns) : 1;
    const struct view a = matrices_block(&c->a, start, rows, start, columns);
    /* The kernel also writes the zeros to the right of the panel's top. */
    const struct view l =
        matrices_block(&c->l, start, rows, start, matrices_columns(&c->l) - start);
    struct launch launch = panel_launch(c->builder, "linalg/cholesky_panel.comp", tiling, &a,
                                        panel_is_aligned(&a) && panel_is_aligned(&l));
    matrices_attach(&launch, "a", &a, false);
    matrices_attach(&launch, "l", &l, true);
    launch_writes(&launch, "indefinite", c->indefinite);
    launch_divisor(&launch, "blocks", blocks);
    panel_launch_end(&launch, "cholesky_panel", tiling, a.type.dtype, matrices_count(&a) * blocks);
}

static void factor_columns(const struct cholesky *c, uint64_t start, uint64_t columns)
{
    if (columns <= c->tiling.width) {
        add_panel(c, start, columns);
        return;
    }
    uint64_t half = round_up(divide_up(columns, 2), c->tiling.width), middle = start + half;
    uint64_t rows = matrices_rows(&c->a) - middle;
    const struct view below = matrices_block(&c->l, middle, rows, start, half);
    const struct view top = matrices_block(&below, 0, columns - half, 0, half);
    const struct view beside = matrices_transposed(&top);
    const struct view rest = matrices_block(&c->a, middle, rows, middle, columns - half);
    factor_columns(c, start, half);
    matrices_subtract_product(c->builder, &rest, &below, &beside);
    factor_columns(c, middle, columns - half);
}

static void add_steps(struct builder *builder, const void *detail, const struct elementwise *args,
                      const struct storer *storers)
{
    struct cholesky c = {builder, .l = matrices_of_result(&storers[0])};
    uint64_t count = matrices_count(&c.l), n = matrices_rows(&c.l);
    uint64_t widest = builder->caps->type == DEVICE_CPU ? MAX_CPU_WIDTH : MAX_GPU_WIDTH;
    uint64_t width = panel_width_for(min_u64(n, widest));
    c.tiling = (struct panel_tiling){THREADS, n <= width ? width : THREADS, 1, width};
    if (n <= width) {
        c.a = matrices_of_argument(builder, &args[0]);
    } else {
        c.a = matrices_scratch(builder, c.l.type.dtype, count, n, n);
        matrices_assign(builder, &c.a, &args[0]);
    }
    const struct plan_check check = {CHECK_DEFINITE, .op = *(const size_t *)detail, .extent = count,
                                     .most_raises = count * divide_up(n, width)};
    c.indefinite = builder_check(builder, check);
    factor_columns(&c, 0, n);
}

struct node *cholesky_node(struct graph *graph, struct node *x)
{
    static const struct kernel_class class = {.add_steps = add_steps,
                                              .carry_axis = matrices_carry_batch};
    return graph_keep(graph,
                      graph_kernel(graph, &class, &graph->op, sizeof graph->op, &x->type, &x, 1));
}
