/* Turns a node's arguments into a problem for the kernels, then chooses one and adds its steps. An
 * operand that the chosen kernel cannot read in place is converted first. */
#include "plan/kernels/matmul/matmul.h"

#include "plan/graph/typing.h"
#include "plan/kernels/fold/fold.h"
#include "plan/kernels/map.h"
#include "plan/kernels/matmul/convert.h"
#include "plan/kernels/matmul/steps.h"

enum { MIN_TILED_SIDE = 32 }; /* A tile of a narrower product would be mostly padding. */

struct detail {
    struct shape shape;
    struct matmul_options options;
    enum dtype dtype;
    bool quantised, nibbles;
};

/* The memory that holds a node's arguments. */
struct views {
    struct view a, b;
    struct view scales; /* Its dtype is DTYPE_NONE unless b is quantised. */
    bool nibbles;
};

/* The kernels need a stride of 1 on one of the last two axes, and none that is negative. Any other
 * operand is copied first. */
static struct view readable_view(struct builder *builder, const struct elementwise *elementwise)
{
    struct view view;
    bool is_view = elementwise_as_view(elementwise, &view);
    const struct shape *shape = &view.type.shape;
    const uint64_t *dims = &shape->dims[shape->rank - 2];
    const int64_t *strides = &view.layout.strides[shape->rank - 2];
    bool contiguous = strides[0] == 1 || strides[1] == 1 || dims[0] <= 1 || dims[1] <= 1;
    if (is_view && contiguous && !layout_is_reversed(&view.layout, shape))
        return view;
    return map_to_scratch(builder, elementwise);
}

/* The same for a quantised b or its scales, in which the stride of 1 must be that along k. */
static struct view k_major_view(struct builder *builder, const struct elementwise *elementwise)
{
    struct view view;
    bool is_view = elementwise_as_view(elementwise, &view);
    const struct shape *shape = &view.type.shape;
    bool k_major = view.layout.strides[shape->rank - 2] == 1 || shape->dims[shape->rank - 2] <= 1;
    if (is_view && k_major && !layout_is_reversed(&view.layout, shape))
        return view;
    return matmul_copy_transposed(builder, elementwise);
}

/* The stride of the axis that is `back` before the last one; 0 if that axis is broadcast. */
static uint64_t stride_back(const struct view *view, unsigned back)
{
    const struct shape *shape = &view->type.shape;
    if (back >= shape->rank)
        return 0;
    unsigned axis = shape->rank - 1 - back;
    if (shape->dims[axis] > 1)
        return (uint64_t)view->layout.strides[axis];
    return back < 2; /* Any stride will do, and the kernels want one of the last two to be 1. */
}

static struct matmul_operand describe(const struct view *view, bool nibbles)
{
    return (struct matmul_operand){.dtype = view->type.dtype,
                                   .nibbles = nibbles,
                                   .region = view_region(view),
                                   .row_stride = stride_back(view, 1),
                                   .column_stride = stride_back(view, 0) << nibbles};
}

static void add_batch_axis(struct matmul_problem *problem, const struct views *views,
                           uint64_t extent, unsigned back)
{
    const struct {
        uint64_t *strides;
        uint64_t stride;
    } arrays[] = {
        {problem->a.batch_strides, stride_back(&views->a, back)},
        {problem->b.batch_strides, stride_back(&views->b, back) << views->nibbles},
        {problem->scales.batch_strides, stride_back(&views->scales, back)},
    };
    struct shape *batch = &problem->batch;
    bool merges = batch->rank > 0;
    for (size_t i = 0; merges && i < COUNT_OF(arrays); i++)
        merges = arrays[i].strides[batch->rank - 1] == arrays[i].stride * extent;
    if (merges)
        batch->dims[batch->rank - 1] *= extent;
    else
        batch->dims[batch->rank++] = extent;
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        arrays[i].strides[batch->rank - 1] = arrays[i].stride;
}

static struct matmul_product product_of(const struct detail *detail, const struct views *views)
{
    const struct shape *shape = &detail->shape;
    struct matmul_problem problem = {
        .dtype = detail->dtype,
        .m = shape->dims[shape->rank - 2],
        .k = views->a.type.shape.dims[views->a.type.shape.rank - 1],
        .n = shape->dims[shape->rank - 1],
        .a = describe(&views->a, false),
        .b = describe(&views->b, views->nibbles),
    };
    const struct array_type *scales = &views->scales.type;
    if (scales->dtype)
        problem.scales = (struct matmul_scales){
            .group = problem.k / scales->shape.dims[scales->shape.rank - 2],
            .dtype = scales->dtype,
            .region = view_region(&views->scales),
            .stride = stride_back(&views->scales, 0),
        };
    for (unsigned axis = 0, back = shape->rank - 1; back >= 2; axis++, back--)
        if (shape->dims[axis] > 1)
            add_batch_axis(&problem, views, shape->dims[axis], back);
    return matmul_product_of(&problem);
}

/* An operand that has the right dtype, and yet cannot be read, must be K-major. */
static struct view convert(struct builder *builder, const struct view *view, enum dtype dtype,
                           bool is_b)
{
    if (view->type.dtype != dtype)
        return matmul_convert(builder, view, dtype);
    const struct elementwise load = elementwise_of_view(builder->temp_arena, view);
    return is_b ? matmul_copy_transposed(builder, &load) : map_to_scratch(builder, &load);
}

static void convert_b(struct builder *builder, struct views *views, enum dtype dtype)
{
    views->b = views->scales.type.dtype
                   ? matmul_dequantise(builder, &views->b, &views->scales, views->nibbles, dtype)
                   : convert(builder, &views->b, dtype, true);
    views->scales = (struct view){0};
    views->nibbles = false;
}

/* Folding outweighs the choice of kernel if the product is larger than both of its operands. */
static bool must_fold(const struct matmul_product *product, const struct fold *fold)
{
    uint64_t side = min_u64(product->a.count, product->b.count);
    return fold && (fold->required || (side > product->k && side >= MIN_TILED_SIDE));
}

static struct matmul_choice choose(const struct builder *builder, const struct detail *detail,
                                   const struct matmul_product *product, const struct fold *fold)
{
    const struct matmul_setting setting = {builder->caps, builder->tuning, builder->low_memory,
                                           must_fold(product, fold)};
    return matmul_choose(&setting, product, &detail->options);
}

/* If a is an expression and the kernel that suits it is one that streams b, this adds that kernel
 * with a as its prologue, and returns true. `views` lacks a. */
static bool add_with_prologue(struct builder *builder, const struct detail *detail,
                              const struct elementwise *a, struct views views,
                              const struct storer *storer)
{
    if (elementwise_as_view(a, &views.a) || (storer->fold && storer->fold->required))
        return false;
    struct shape shape = detail->shape;
    shape.dims[shape.rank - 1] = a->shape.dims[a->shape.rank - 1];
    const struct reindex broadcast = reindex_broadcast(&a->shape, &shape);
    const struct elementwise prologue = elementwise_reindex(builder->temp_arena, a, &broadcast);

    views.a = view_dense(&views.a.type, (struct plan_region){0}); /* It is never read. */
    struct matmul_product product = product_of(detail, &views);
    product.prologue = &prologue;
    const struct matmul_choice choice = choose(builder, detail, &product, storer->fold);
    if (!matmul_variant_streams(choice.variant) || !stream_x_is_a(&product) ||
        !matmul_variant_reads(choice.variant, builder->caps, &product, &product.b))
        return false;
    matmul_add_steps(builder, &product, &choice, detail->options.repack, storer);
    return true;
}

static void add_product(struct builder *builder, const struct detail *detail,
                        const struct elementwise *args, const struct storer *storers)
{
    struct views views = {.nibbles = detail->nibbles};
    views.b = (detail->quantised ? k_major_view : readable_view)(builder, &args[1]);
    if (detail->quantised)
        views.scales = k_major_view(builder, &args[2]);
    if (add_with_prologue(builder, detail, &args[0], views, storers))
        return;
    views.a = readable_view(builder, &args[0]);

    /* A conversion changes the strides, and with them perhaps the choice. */
    for (;;) {
        struct matmul_product product = product_of(detail, &views);
        struct matmul_choice choice = choose(builder, detail, &product, storers->fold);
        if (storers->fold && storers->fold->required &&
            (choice.splits > 1 ||
             !matmul_variant_folds(choice.variant, builder->caps, product.sum_dtype)))
            return;
        if (!matmul_variant_reads(choice.variant, builder->caps, &product, &product.a)) {
            views.a = convert(builder, &views.a, detail->dtype, false);
        } else if (!matmul_variant_reads(choice.variant, builder->caps, &product, &product.b)) {
            convert_b(builder, &views, detail->dtype);
        } else {
            matmul_add_steps(builder, &product, &choice, detail->options.repack, &storers[0]);
            return;
        }
    }
}

/* A fold may ask for the transpose of a @ b, which is that of b times that of a. */
static void add_steps(struct builder *builder, const void *context, const struct elementwise *args,
                      const struct storer *storers)
{
    struct detail detail = *(const struct detail *)context;
    if (!storers->fold || !storers->fold->transposed) {
        add_product(builder, &detail, args, storers);
        return;
    }
    struct elementwise swapped[2];
    for (unsigned side = 0; side < 2; side++) {
        const struct reindex transpose = reindex_transpose(&args[side].shape);
        swapped[1 - side] = elementwise_reindex(builder->temp_arena, &args[side], &transpose);
    }
    detail.shape = reindex_transpose(&detail.shape).shape;
    add_product(builder, &detail, swapped, storers);
}

struct node *matmul_node(struct graph *graph, const struct matmul_factors *factors,
                         const struct shape *shape, const struct matmul_options *options)
{
    static const struct kernel_class class = {
        .role = ROLE_PRODUCT, .viewed_args = 1 | 2 | 4, .add_steps = add_steps};
    const struct detail detail = {*shape, *options, factors->dtype, factors->scales != NULL,
                                  factors->nibbles};
    return graph_kernel(graph, &class, &detail, sizeof detail,
                        &(struct array_type){matmul_sum_dtype(factors->dtype), *shape},
                        (struct node *[]){factors->a, factors->b, factors->scales},
                        detail.quantised ? 3 : 2);
}

bool matmul_stages_a(const struct caps *caps, const struct tuning *tuning, const struct node *node)
{
    const struct detail *detail = node->kernel.detail;
    struct views views = {.nibbles = detail->nibbles};
    struct view *const all[] = {&views.a, &views.b, &views.scales};
    for (unsigned i = 0; i < node->arg_count && i < COUNT_OF(all); i++)
        *all[i] = view_dense(&node->args[i]->type, (struct plan_region){0});
    if (shape_count(&detail->shape) == 0)
        return false;
    struct matmul_product product = product_of(detail, &views);
    product.prologue = &(struct elementwise){0};
    const struct matmul_setting setting = {.caps = caps, .tuning = tuning};
    const struct matmul_choice choice = matmul_choose(&setting, &product, &detail->options);
    return stream_x_is_a(&product) && choice.stream.staged_pieces > 0;
}
