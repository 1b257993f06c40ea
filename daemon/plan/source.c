/* Generates the index arithmetic behind the loads of kernels/lib/source.glsl. */
#include "plan/source.h"

#include <stdio.h>

#include "plan/glsl.h"

/* One coordinate's axes, innermost first, with neighbours merged wherever the strides allow. */
struct digits {
    unsigned count;
    uint64_t extents[SHAPE_MAX_RANK];
    uint64_t strides[SHAPE_MAX_RANK];
};

static const char *const coordinate_names[] = {"batch", "row", "column"};

uint64_t source_extent(const struct shape *shape, const struct source_layout *layout,
                       enum coordinate coordinate)
{
    uint64_t extent = 1;
    for (unsigned i = 0; i < shape->rank; i++)
        if (layout->of_axis[i] == coordinate)
            extent *= shape->dims[i];
    return extent;
}

static struct digits digits_of(const struct view *view, const struct source_layout *layout,
                               enum coordinate coordinate)
{
    struct digits digits = {0};
    if (shape_count(&view->type.shape) == 0)
        return digits;
    for (unsigned i = view->type.shape.rank; i-- > 0;) {
        uint64_t extent = view->type.shape.dims[i];
        if (layout->of_axis[i] != coordinate || extent == 1)
            continue;
        unsigned last = digits.count - 1;
        if (digits.count > 0 && view->strides[i] == digits.strides[last] * digits.extents[last]) {
            digits.extents[last] *= extent;
        } else {
            digits.extents[digits.count] = extent;
            digits.strides[digits.count++] = view->strides[i];
        }
    }
    return digits;
}

/* Whether four columns from a multiple of 4 are always one aligned vector. */
static bool loads_vectors(const struct view *view, const struct digits digits[COORDINATE_COUNT])
{
    const struct digits *columns = &digits[COORDINATE_COLUMN];
    if (columns->count == 0 || columns->strides[0] != 1 ||
        (columns->count > 1 && columns->extents[0] % 4 != 0))
        return false;
    for (unsigned c = 0; c < COORDINATE_COUNT; c++)
        for (unsigned i = c == COORDINATE_COLUMN; i < digits[c].count; i++)
            if (digits[c].strides[i] % 4 != 0)
                return false;
    return view->region.offset % (4 * dtype_size(view->type.dtype)) == 0;
}

static void emit_terms(struct launch *launch, const char *coordinate, const struct digits *digits)
{
    for (unsigned i = 0; i < digits->count; i++) {
        char stride[32];
        char extent[32];
        (void)snprintf(stride, sizeof stride, "%s_stride%u", coordinate, i);
        (void)snprintf(extent, sizeof extent, "%s_extent%u", coordinate, i);
        launch_u32(launch, stride, digits->strides[i]);
        if (i + 1 == digits->count) {
            text_printf(&launch->code, "    index += %s * params.%s;\n", coordinate, stride);
        } else {
            launch_divisor(launch, extent, digits->extents[i]);
            text_printf(&launch->code, "    index += take_digit(%s, params.%s) * params.%s;\n",
                        coordinate, extent, stride);
        }
    }
}

void source_attach(struct launch *launch, const struct view *view,
                   const struct source_layout *layout)
{
    struct digits digits[COORDINATE_COUNT];
    launch_reads(launch, "source_address", view->region);
    text_append(&launch->code,
                "uint source_index(uint batch, uint row, uint column)\n{\n    uint index = 0;\n");
    for (enum coordinate c = 0; c < COORDINATE_COUNT; c++) {
        digits[c] = digits_of(view, layout, c);
        emit_terms(launch, coordinate_names[c], &digits[c]);
    }
    text_append(&launch->code, "    return index;\n}\n#include \"lib/source.glsl\"\n");

    launch_define_text(launch, "SOURCE_DTYPE", dtype_name(view->type.dtype));
    launch_define_text(launch, "SOURCE_SCALAR", glsl_scalar(layout->computed));
    launch_define_text(launch, "SOURCE_VECTOR", glsl_vector(layout->computed));
    launch_define(launch, "SOURCE_VECTORS", loads_vectors(view, digits));
}
