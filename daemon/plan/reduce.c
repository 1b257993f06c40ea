/* Sums in passes. In each, a thread adds up a short run and its workgroup adds those as a tree, so
 * the rounding error grows with the logarithm of the length, and the order never varies. */
#include "plan/reduce.h"

#include <string.h>

#include "base/numeric.h"
#include "plan/source.h"
#include "proto/name.h"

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

/* One pass. The input is [batches, rows, columns], and the summed axis is cut into segments. */
struct pass {
    const struct variant *variant;
    struct source_layout layout;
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

static struct source_layout lay_out(const struct reduce_problem *problem, enum form form)
{
    const struct shape *shape = &problem->x.type.shape;
    struct source_layout layout = {.computed = problem->computed};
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
    const struct shape *shape = &problem->x.type.shape;
    int axis = last_axis(shape);
    enum form form = axis < 0 || problem->reduced[axis] ? FORM_ROWS : FORM_COLUMNS;
    struct source_layout layout = lay_out(problem, form);
    uint64_t vectors = divide_up(source_extent(shape, &layout, COORDINATE_COLUMN), VECTOR);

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
    const struct shape *shape = &problem->x.type.shape;
    struct pass pass = {.variant = variant, .layout = lay_out(problem, variant->form)};
    pass.threads = caps->max_workgroup_size >= THREADS ? THREADS : SMALL_THREADS;
    pass.lanes = (uint32_t)min_u64(variant->lanes, pass.threads);
    pass.batches = source_extent(shape, &pass.layout, COORDINATE_BATCH);
    pass.rows = source_extent(shape, &pass.layout, COORDINATE_ROW);
    pass.columns = source_extent(shape, &pass.layout, COORDINATE_COLUMN);
    uint64_t segments =
        variant->form == FORM_ROWS
            ? divide_up(pass.columns, (uint64_t)pass.lanes * VECTOR * RUN_LENGTH)
            : divide_up(pass.rows, (uint64_t)pass.threads / pass.lanes * RUN_LENGTH);
    pass.segments = max_u64(segments, 1);
    return pass;
}

static void launch_pass(struct builder *builder, const struct pass *pass, const struct view *x,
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

    struct sink_layout results = {.computed = pass->layout.computed};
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
    source_attach(&launch, x, &pass->layout);
    sink_attach(&launch, sink, &results);
    launch_end(&launch, pass->variant->name, groups,
               cost_of_bytes(builder->caps, array_bytes(&x->type) + sink->region.size));
}

/* The problem that is left after a pass that wrote one sum for each segment. */
static struct reduce_problem remainder_of(struct builder *builder, const struct pass *pass,
                                          const struct reduce_problem *problem)
{
    struct array_type type = {problem->computed,
                              {3, {pass->batches, pass->segments, pass->columns}}};
    if (pass->variant->form == FORM_ROWS)
        type.shape = (struct shape){2, {pass->rows, pass->segments}};
    return (struct reduce_problem){
        .x = view_dense(&type, builder_scratch(builder, array_bytes(&type))),
        .reduced = {[1] = true},
        .computed = problem->computed,
        .sink = problem->sink,
    };
}

static enum status find_variant(const char *name, const struct variant **out, struct error *err)
{
    const char *names[COUNT_OF(variants)];
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        names[i] = variants[i].name;
        if (strcmp(name, names[i]) == 0) {
            *out = &variants[i];
            return STATUS_OK;
        }
    }
    return error_set(
        err, STATUS_INVALID_ARGUMENT,
        "there is no reduce kernel \"%.64s\"; the nearest is \"%s\", and GET /v1/device "
        "lists them all",
        name, name_nearest(name, names, COUNT_OF(names)));
}

enum status reduce_plan(struct builder *builder, const struct reduce_problem *problem,
                        struct error *err)
{
    const struct variant *variant = choose(problem);
    if (problem->variant)
        TRY(find_variant(problem->variant, &variant, err));
    if (problem->sink->region.size == 0)
        return STATUS_OK;

    struct reduce_problem rest = *problem;
    struct pass pass = shape_pass(builder->caps, &rest, variant);
    while (pass.segments > 1) {
        struct reduce_problem next = remainder_of(builder, &pass, &rest);
        launch_pass(builder, &pass, &rest.x, &(struct sink){next.x.region, next.computed});
        rest = next;
        pass = shape_pass(builder->caps, &rest, choose(&rest));
    }
    launch_pass(builder, &pass, &rest.x, rest.sink);
    return STATUS_OK;
}

bool reduce_variant_next(size_t *cursor, struct plan_variant *out)
{
    if (*cursor >= COUNT_OF(variants))
        return false;
    *out = (struct plan_variant){.op = "reduce", .name = variants[(*cursor)++].name};
    return true;
}
