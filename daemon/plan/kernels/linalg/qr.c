/* QR factorisation by blocked Householder reflections.
 *
 * One workgroup factors each panel, so a tall matrix is first cut into chunks of rows, which are
 * factored as a batch (TSQR). Their R factors, stacked, make a shorter matrix with the same R. The
 * Q of that matrix gives each chunk a block, and the chunk's reflections turn it into rows of Q. */
#include "plan/codegen/indexing.h"
#include "plan/kernels/linalg/linalg.h"
#include "plan/kernels/linalg/panel.h"
#include "plan/kernels/linalg/substitute.h"

enum {
    /* A chunk may have SHRINKAGE rows for each column, but no fewer than the first of these. Panels
     * get narrow past the second, so it has more only to have two for each column. */
    MIN_CHUNK_ROWS = 1024,
    MAX_CHUNK_ROWS = 4096,
    SHRINKAGE = 4,
    MAX_ROW_BYTES = 128, /* A lane holds one more row than in other panels, for its products. */
};

/* A factored batch. kernels/linalg/qr_panel.comp says what V and S are. */
struct reflections {
    struct builder *builder;
    struct view v; /* Each panel's V lies from its diagonal down. */
    struct view s; /* Each panel's S, one below the other. */
    struct panel_tiling tiling;
};

static uint64_t panel_columns(const struct reflections *h, uint64_t start)
{
    return min_u64(h->tiling.width, matrices_rows(&h->s) - start);
}

/* Applies the reflections of the panel at `start`, or their inverse, to m from this column on. */
static void reflect(const struct reflections *h, uint64_t start, bool inverse, const struct view *m,
                    uint64_t column)
{
    struct builder *builder = h->builder;
    uint64_t width = panel_columns(h, start), rows = matrices_rows(m) - start;
    uint64_t columns = matrices_columns(m) - column;
    if (columns == 0)
        return;
    const struct view v = matrices_block(&h->v, start, rows, start, width);
    const struct view s = matrices_block(&h->s, start, width, 0, width);
    const struct view v_transposed = matrices_transposed(&v);
    const struct view triangle = inverse ? matrices_transposed(&s) : s;
    const struct view part = matrices_block(m, start, rows, column, columns);
    const struct view weights =
        matrices_scratch(builder, m->type.dtype, matrices_count(m), width, columns);
    matrices_multiply(builder, &weights, &v_transposed, &part);
    substitute_add_steps(builder, &(struct substitution){.upper = !inverse}, &triangle, &weights);
    matrices_subtract_product(builder, &part, &v, &weights);
}

static bool can_shuffle(const struct caps *caps)
{
    return caps_has(caps, FEATURE_SUBGROUPS) && caps->subgroup_size >= QUAD_WIDTH;
}

static void add_panel(const struct reflections *h, uint64_t start, const struct view *whole_r)
{
    uint64_t width = panel_columns(h, start), rows = matrices_rows(&h->v);
    const struct view a = matrices_block(&h->v, 0, rows, start, width);
    const struct view panel = matrices_block(&a, start, rows - start, 0, width);
    const struct view s = matrices_block(&h->s, start, width, 0, width);
    const struct view r = matrices_block(whole_r, 0, matrices_rows(whole_r), start, width);
    struct launch launch = panel_launch(h->builder, "linalg/qr_panel.comp", &h->tiling, &panel,
                                        panel_is_aligned(&a) && panel_is_aligned(&r));
    launch_define(&launch, "WIDTH_BITS", ceil_log2(h->tiling.width));
    launch_define(&launch, "SHUFFLES", can_shuffle(h->builder->caps));
    matrices_attach(&launch, "a", &a, true);
    matrices_attach(&launch, "s", &s, true);
    matrices_attach(&launch, "r", &r, true);
    launch_u32(&launch, "start", start);
    launch_u32(&launch, "r_rows", matrices_rows(&r));
    panel_launch_end(&launch, "qr_panel", &h->tiling, a.type.dtype, matrices_count(&a));
}

/* Overwrites `a`. */
static struct reflections factor(struct builder *builder, const struct view *a,
                                 const struct view *r)
{
    const struct caps *caps = builder->caps;
    enum dtype dtype = a->type.dtype;
    uint64_t k = matrices_rows(r), columns = matrices_columns(a);
    uint64_t widest = min_u64(k, can_shuffle(caps) ? caps->subgroup_size : QUAD_WIDTH);
    widest = min_u64(widest, MAX_ROW_BYTES / dtype_size(dtype));
    struct reflections h = {builder, *a,
                            .tiling = panel_tiling_of(caps, dtype, matrices_rows(a), widest)};
    h.s = matrices_scratch(builder, dtype, matrices_count(a), k, min_u64(k, h.tiling.width));
    for (uint64_t start = 0; start < k; start += h.tiling.width) {
        add_panel(&h, start, r);
        reflect(&h, start, true, a, start + panel_columns(&h, start));
    }
    const struct view from = matrices_block(a, 0, k, k, columns - k);
    const struct view to = matrices_block(r, 0, k, k, columns - k);
    matrices_copy(builder, &to, &from);
    return h;
}

/* Writes the reflections times a matrix that has `top`, or else the identity, above zeros. */
static void form_q(const struct reflections *h, const struct view *top, const struct view *q)
{
    uint64_t k = matrices_columns(q);
    matrices_fill(h->builder, q, 0);
    if (top) {
        const struct view block = matrices_block(q, 0, k, 0, k);
        matrices_copy(h->builder, &block, top);
    } else {
        struct view diagonal = matrices_block(q, 0, k, 0, 1);
        diagonal.layout.strides[1]++;
        matrices_fill(h->builder, &diagonal, 1);
    }
    for (uint64_t panel = divide_up(k, h->tiling.width); panel-- > 0;) {
        uint64_t start = panel * h->tiling.width;
        reflect(h, start, false, q, top ? 0 : start);
    }
}

/* All the rows, or else at least `columns`. Chunks that divide the rows spare a copy of Q. */
static uint64_t rows_in_chunk(uint64_t rows, uint64_t columns)
{
    uint64_t wanted = min_u64(max_u64(SHRINKAGE * columns, MIN_CHUNK_ROWS), MAX_CHUNK_ROWS);
    uint64_t most = UINT64_C(1) << ceil_log2(max_u64(wanted, 2 * columns));
    for (uint64_t height = most; rows > most && height > most / 4 * 3; height--)
        if (rows % height == 0)
            return height;
    return divide_up(rows, divide_up(rows, most));
}

/* Sees matrices that follow each other with no gap as a batch of matrices of another height. */
static struct view with_height(const struct view *m, uint64_t rows)
{
    struct view regrouped = *m;
    regrouped.type.shape.dims[0] = matrices_count(m) * matrices_rows(m) / rows;
    regrouped.type.shape.dims[1] = rows;
    regrouped.layout.strides[0] = (int64_t)rows * m->layout.strides[1];
    return regrouped;
}

/* q is NULL if it is not needed. The last chunk is filled up with rows of zeros. No reflection
 * mixes those with the rows above them, so they are zeros in Q too, and can be left out. */
static void decompose(struct builder *builder, const struct elementwise *x, const struct view *q,
                      const struct view *r)
{
    const struct shape shape = matrices_shape(&x->shape);
    enum dtype dtype = r->type.dtype;
    uint64_t count = shape.dims[0], m = shape.dims[1], n = shape.dims[2];
    uint64_t height = rows_in_chunk(m, n), chunks = divide_up(m, height), padded = chunks * height;
    const struct view a = matrices_scratch(builder, dtype, count, padded, n);
    const struct view given = matrices_block(&a, 0, m, 0, n);
    const struct view padding = matrices_block(&a, m, padded - m, 0, n);
    matrices_assign(builder, &given, x);
    matrices_fill(builder, &padding, 0);
    if (chunks == 1) {
        const struct reflections h = factor(builder, &a, r);
        if (q)
            form_q(&h, NULL, q);
        return;
    }

    const struct view stack = matrices_scratch(builder, dtype, count, chunks * n, n);
    const struct view a_chunks = with_height(&a, height), blocks = with_height(&stack, n);
    const struct reflections h = factor(builder, &a_chunks, &blocks);
    /* The stack is copied before it is factored, so its own Q can replace it. */
    const struct elementwise stacked = elementwise_of_view(builder->temp_arena, &stack);
    decompose(builder, &stacked, q ? &stack : NULL, r);
    if (!q)
        return;

    const struct view whole = padded == m ? *q : matrices_scratch(builder, dtype, count, padded, n);
    const struct view q_chunks = with_height(&whole, height);
    form_q(&h, &blocks, &q_chunks);
    if (padded > m) {
        const struct view wanted = matrices_block(&whole, 0, m, 0, n);
        matrices_copy(builder, q, &wanted);
    }
}

static void add_steps(struct builder *builder, const void *detail, const struct elementwise *args,
                      const struct storer *storers)
{
    (void)detail;
    bool forms_q = storers[0].destination.type.dtype != DTYPE_NONE;
    const struct view q = forms_q ? matrices_of_result(&storers[0]) : (struct view){0};
    const struct view r = matrices_of_result(&storers[1]);
    decompose(builder, &args[0], forms_q ? &q : NULL, &r);
}

struct node *qr_node(struct graph *graph, struct node *x)
{
    static const struct kernel_class class = {
        .skips_unread_result = true, .add_steps = add_steps, .carry_axis = matrices_carry_batch};
    struct array_type q = x->type, r = x->type;
    unsigned last = q.shape.rank - 1;
    q.shape.dims[last] = r.shape.dims[last - 1] =
        min_u64(q.shape.dims[last - 1], q.shape.dims[last]);
    struct node *node = graph_kernel(graph, &class, "", 0, &q, &x, 1);
    graph_second_output(graph, node, &r);
    return node;
}
