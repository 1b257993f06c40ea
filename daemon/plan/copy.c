/* Launches kernels/copy.comp. */
#include "plan/copy.h"

#include "base/numeric.h"
#include "plan/source.h"

enum { THREADS = 128, ELEMENTS_PER_THREAD = 4 };

static enum dtype bits_of(enum dtype dtype)
{
    static const enum dtype by_size[] = {
        [1] = DTYPE_U8, [2] = DTYPE_U16, [4] = DTYPE_U32, [8] = DTYPE_U64};
    return by_size[dtype_size(dtype)];
}

void copy_plan(struct builder *builder, const struct view *from, const struct sink *to)
{
    struct view view = *from;
    struct sink sink = *to;
    if (view.type.dtype == sink.dtype)
        view.type.dtype = sink.dtype = bits_of(sink.dtype);

    struct source_layout layout = {.computed = view.type.dtype};
    for (unsigned i = 0; i < view.type.shape.rank; i++)
        layout.of_axis[i] = COORDINATE_COLUMN;
    uint64_t count = shape_count(&view.type.shape);

    struct launch launch = launch_begin(builder, "copy.comp", THREADS);
    launch_u32(&launch, "count", count);
    source_attach(&launch, &view, &layout);
    sink_attach(&launch, &sink,
                &(struct sink_layout){.rows = 1, .columns = count, .computed = layout.computed});
    launch_end(&launch, "copy", divide_up(count, (uint64_t)THREADS * ELEMENTS_PER_THREAD),
               cost_of_bytes(builder->caps, 2 * sink.region.size));
}
