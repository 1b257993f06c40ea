/* Sums in passes. In each, a thread adds up a short run and its workgroup adds those as a tree, so
 * the rounding error grows with the logarithm of the length, and the order never varies. */
#include "plan/reduce.h"

#include <string.h>

#include "base/numeric.h"
#include "plan/glsl.h"
#include "plan/source.h"

enum { THREADS = 256, SMALL_THREADS = 128, RUN_LENGTH = 16, VECTOR = 4 };

/* Threads read along the columns, which should be adjacent in memory. */
enum form {
    FORM_ROWS,    /* Sums each row; `lanes` threads share one. */
    FORM_COLUMNS, /* Sums each column; `lanes` threads side by side take four columns each. */
};

/* Within a form, from the fewest lanes to the most. */
static const struct variant {
    const char *name;
    enum form form;
    uint32_t lanes;
} variants[] = {
    {"sum_rows_1", FORM_ROWS, 1},         {"sum_rows_4", FORM_ROWS, 4},
    {"sum_rows_32", FORM_ROWS, 32},       {"sum_rows_256", FORM_ROWS, THREADS},
    {"sum_columns_1", FORM_COLUMNS, 1},   {"sum_columns_4", FORM_COLUMNS, 4},
    {"sum_columns_32", FORM_COLUMNS, 32},
};

struct reduce_problem {
    struct formula x;
    bool reduced[SHAPE_MAX_RANK];
};

/* One pass. The input is [batches, rows, columns], and the summed axis is cut into segments. */
struct pass {
    const struct variant *variant;
    struct coordinates layout;
    uint32_t threads, lanes;
    uint64_t batches, rows, columns, segments;
};

/* The last axis that has more than one element, or -1. */
static int last_axis(const struct shape *shape)
{
    int axis = (int)shape->rank - 1;
    while (axis >= 0 && shape->dims[axis] == 1)
        axis--;
    return axis;
}

static struct coordinates lay_out(const struct reduce_problem *problem, enum form form)
{
    const struct shape *shape = &problem->x.shape;
    struct coordinates layout = {0};
    bool trailing = true;
    for (unsigned i = shape->rank; i-- > 0;) {
        bool reduced = problem->reduced[i];
        trailing &= !reduced || shape->dims[i] == 1;
        if (form == FORM_ROWS)
            layout.of_axis[i] = reduced ? COORDINATE_COLUMN : COORDINATE_ROW;
        else if (reduced)
            layout.of_axis[i] = COORDINATE_ROW;
        else
            layout.of_axis[i] = trailing ? COORDINATE_COLUMN : COORDINATE_BATCH;
    }
    return layout;
}

static const struct variant *choose(const struct reduce_problem *problem)
{
    const struct shape *shape = &problem->x.shape;
    int axis = last_axis(shape);
    enum form form = axis < 0 || problem->reduced[axis] ? FORM_ROWS : FORM_COLUMNS;
    struct coordinates layout = lay_out(problem, form);
    uint64_t vectors = divide_up(coordinate_extent(shape, &layout, COORDINATE_COLUMN), VECTOR);

    /* The most lanes that all have something to do: along a row, a couple of loads each. */
    const struct variant *best = NULL;
    for (const struct variant *v = variants; v < variants + COUNT_OF(variants); v++)
        if (v->form == form && (!best || (form == FORM_ROWS ? 2 : 1) * v->lanes <= vectors))
            best = v;
    return best;
}

static struct pass shape_pass(const struct caps *caps, const struct reduce_problem *problem,
                              const struct variant *variant)
{
    const struct shape *shape = &problem->x.shape;
    struct pass pass = {.variant = variant, .layout = lay_out(problem, variant->form)};
    pass.threads = caps->max_workgroup_size >= THREADS ? THREADS : SMALL_THREADS;
    pass.lanes = (uint32_t)min_u64(variant->lanes, pass.threads);
    pass.batches = coordinate_extent(shape, &pass.layout, COORDINATE_BATCH);
    pass.rows = coordinate_extent(shape, &pass.layout, COORDINATE_ROW);
    pass.columns = coordinate_extent(shape, &pass.layout, COORDINATE_COLUMN);
    uint64_t segments =
        variant->form == FORM_ROWS
            ? divide_up(pass.columns, (uint64_t)pass.lanes * VECTOR * RUN_LENGTH)
            : divide_up(pass.rows, (uint64_t)pass.threads / pass.lanes * RUN_LENGTH);
    pass.segments = max_u64(segments, 1);
    return pass;
}

static void launch_pass(struct builder *builder, const struct pass *pass, const struct formula *x,
                        const struct sink *sink)
{
    bool by_rows = pass->variant->form == FORM_ROWS;
    struct launch launch =
        launch_begin(builder, by_rows ? "sum_rows.comp" : "sum_columns.comp", pass->threads);
    launch_define(&launch, "LANES", pass->lanes);
    launch_define(&launch, "RUN_LENGTH", RUN_LENGTH);
    launch_u32(&launch, "rows", pass->rows);
    launch_u32(&launch, "columns", pass->columns);
    launch_divisor(&launch, "segments", pass->segments);

    struct sink_layout results = {.computed = x->root->dtype};
    uint64_t groups = 0;
    if (by_rows) {
        results.rows = pass->rows;
        results.columns = pass->segments;
        groups = divide_up(pass->rows * pass->segments, pass->threads / pass->lanes);
    } else {
        uint64_t strips = divide_up(pass->columns, (uint64_t)pass->lanes * VECTOR);
        launch_divisor(&launch, "strips", strips);
        results.rows = pass->segments;
        results.columns = pass->columns;
        groups = pass->batches * pass->segments * strips;
    }
    launch_define_text(&launch, "SOURCE_SCALAR", glsl_scalar(x->root->dtype));
    launch_define_text(&launch, "SOURCE_VECTOR", glsl_vector(x->root->dtype));
    source_attach(&launch, "load", x, &pass->layout);
    sink_attach(&launch, "store", sink, &results);
    launch_end(&launch, pass->variant->name, groups,
               formula_cost_ns(builder->passing, builder->caps, x) + sink_cost_ns(builder, sink));
}

static void add_steps(struct builder *builder, const void *detail, const struct formula *args,
                      const struct sink *sinks)
{
    struct reduce_problem rest = {.x = args[0]};
    memcpy(rest.reduced, detail, sizeof rest.reduced);
    struct pass pass = shape_pass(builder->caps, &rest, choose(&rest));
    while (pass.segments > 1) {
        struct array_type type = {rest.x.root->dtype,
                                  {3, {pass.batches, pass.segments, pass.columns}}};
        if (pass.variant->form == FORM_ROWS)
            type.shape = (struct shape){2, {pass.rows, pass.segments}};
        struct sink partials = sink_to_scratch(builder, &type);
        launch_pass(builder, &pass, &rest.x, &partials);
        rest = (struct reduce_problem){formula_of_view(builder->passing, &partials.destination),
                                       {[1] = true}};
        pass = shape_pass(builder->caps, &rest, choose(&rest));
    }
    launch_pass(builder, &pass, &rest.x, &sinks[0]);
}

struct node *reduce_sum(struct graph *graph, struct node *x, const bool reduced[SHAPE_MAX_RANK])
{
    static const struct kernel_class class = {.add_steps = add_steps};
    struct array_type type = x->type;
    for (unsigned i = 0; i < type.shape.rank; i++)
        type.shape.dims[i] = reduced[i] ? 1 : type.shape.dims[i];
    return graph_kernel(graph, &class, reduced, SHAPE_MAX_RANK * sizeof *reduced, &type, &x, 1);
}

bool reduce_variant_next(size_t *cursor, struct plan_variant *out)
{
    if (*cursor >= COUNT_OF(variants))
        return false;
    *out = (struct plan_variant){.op = "reduce", .name = variants[(*cursor)++].name};
    return true;
}
