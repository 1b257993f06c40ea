/* Turns two views into a problem for the kernels, then chooses one and adds its steps. */
#include "plan/kernels/matmul/matmul.h"

#include "plan/graph/typing.h"
#include "plan/kernels/map.h"
#include "plan/kernels/matmul/steps.h"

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

static struct matmul_operand describe(const struct view *view)
{
    return (struct matmul_operand){.region = view_region(view),
                                   .row_stride = stride_back(view, 1),
                                   .column_stride = stride_back(view, 0)};
}

static void add_batch_axis(struct matmul_problem *problem, uint64_t extent, uint64_t a_stride,
                           uint64_t b_stride)
{
    struct shape *batch = &problem->batch;
    bool merges = batch->rank > 0 &&
                  problem->a.batch_strides[batch->rank - 1] == a_stride * extent &&
                  problem->b.batch_strides[batch->rank - 1] == b_stride * extent;
    if (merges)
        batch->dims[batch->rank - 1] *= extent;
    else
        batch->dims[batch->rank++] = extent;
    problem->a.batch_strides[batch->rank - 1] = a_stride;
    problem->b.batch_strides[batch->rank - 1] = b_stride;
}

struct detail {
    struct shape shape;
    struct matmul_options options;
};

static void add_steps(struct builder *builder, const void *context, const struct elementwise *args,
                      const struct storer *storers)
{
    const struct detail *detail = context;
    const struct shape *shape = &detail->shape;
    const struct view a = readable_view(builder, &args[0]);
    const struct view b = readable_view(builder, &args[1]);
    struct matmul_problem problem = {
        .dtype = a.type.dtype,
        .m = shape->dims[shape->rank - 2],
        .k = a.type.shape.dims[a.type.shape.rank - 1],
        .n = shape->dims[shape->rank - 1],
        .a = describe(&a),
        .b = describe(&b),
    };
    for (unsigned axis = 0, back = shape->rank - 1; back >= 2; axis++, back--)
        if (shape->dims[axis] > 1)
            add_batch_axis(&problem, shape->dims[axis], stride_back(&a, back),
                           stride_back(&b, back));

    struct matmul_product product = matmul_product_of(&problem);
    const struct matmul_setting setting = {builder->caps, builder->tuning, builder->low_memory};
    struct matmul_choice choice = matmul_choose(&setting, &product, &detail->options);
    matmul_add_steps(builder, &product, &choice, detail->options.repack, &storers[0]);
}

struct node *matmul_node(struct graph *graph, struct node *a, struct node *b,
                         const struct shape *shape, const struct matmul_options *options)
{
    static const struct kernel_class class = {.viewed_args = 1 | 2, .add_steps = add_steps};
    const struct detail detail = {*shape, *options};
    return graph_kernel(graph, &class, &detail, sizeof detail,
                        &(struct array_type){dtype_computed(a->type.dtype), *shape},
                        (struct node *[]){a, b}, 2);
}
