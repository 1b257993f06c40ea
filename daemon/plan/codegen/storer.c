/* Generates a storer from the template in kernels/lib/storer.glsl. */
#include "plan/codegen/storer.h"

#include "plan/codegen/glsl.h"
#include "plan/codegen/loader.h"

struct storer storer_to_scratch(struct builder *builder, const struct array_type *type)
{
    return (struct storer){.destination =
                               view_dense(type, builder_scratch(builder, array_bytes(type)))};
}

static enum dtype bits_of(enum dtype dtype)
{
    static const enum dtype by_size[] = {
        [1] = DTYPE_U8, [2] = DTYPE_U16, [4] = DTYPE_U32, [8] = DTYPE_U64};
    return by_size[dtype_size(dtype)];
}

bool storer_move_as_bits(struct builder *builder, struct elementwise *from, struct storer *storer)
{
    struct view view;
    if (storer->epilogue.root || !elementwise_as_view(from, &view))
        return false;
    view.type.dtype = storer->destination.type.dtype = bits_of(view.type.dtype);
    *from = elementwise_of_view(builder->temp_arena, &view);
    return true;
}

static void attach(struct launch *launch, const char *name, const struct storer *storer,
                   const struct storer_layout *layout, bool may_loop)
{
    const struct view *destination = &storer->destination;
    const struct coordinates flat = coordinates_flat();
    launch_u32(launch, phrase("%s_rows", name).chars, layout->rows);
    launch_u32(launch, phrase("%s_columns", name).chars, layout->columns);
    enum quad quad =
        indexing_emit_view(launch, phrase("%s_at", name).chars, destination, &flat, true);
    if (storer->epilogue.root)
        loader_emit(launch, phrase("%s_epilogue", name).chars, &storer->epilogue, &flat);

    bool one_row = may_loop && layout->columns == shape_count(&destination->type.shape);
    text_printf(
        &launch->code,
        "#define STORER %s\n#define STORER4 %s4\n#define STORER_DTYPE %s\n#define STORER_SCALAR "
        "%s\n"
        "#define STORER_VECTOR %s\n#define STORER_EPILOGUE %u\n#define STORER_ONE_ROW %u\n"
        "#define STORER_WHOLE_QUADS %u\n#define STORER_VECTORS %u\n#include \"lib/storer.glsl\"\n",
        name, name, dtype_name(destination->type.dtype), glsl_scalar(layout->computed),
        glsl_vector(layout->computed), storer->epilogue.root != NULL, one_row,
        !one_row && layout->columns % 4 == 0, quad == QUAD_VECTOR);
}

void storer_attach(struct launch *launch, const char *name, const struct storer *storer,
                   const struct storer_layout *layout)
{
    attach(launch, name, storer, layout, true);
}

void storer_attach_unrolled(struct launch *launch, const char *name, const struct storer *storer,
                            const struct storer_layout *layout)
{
    attach(launch, name, storer, layout, false);
}

uint64_t storer_cost_ns(struct builder *builder, const struct storer *storer)
{
    uint64_t cost_ns = cost_of_bytes(builder->caps, array_bytes(&storer->destination.type));
    if (storer->epilogue.root)
        cost_ns += elementwise_cost_ns(builder, &storer->epilogue);
    return cost_ns;
}
