/* Launches kernels/map/map.comp, or map_tiled.comp if the inputs are transposed. */
#include "plan/kernels/map.h"

#include "base/system/numeric.h"
#include "plan/codegen/glsl.h"
#include "plan/codegen/loader.h"
#include "plan/codegen/storer.h"

enum {
    THREADS = 128,
    QUAD = 4,
    TILED_THREADS = 256, /* Where the device allows. Each has a 4 x 4 block of the tile. */
    TILE_COLUMNS = 64,   /* Columns of the result. */
    MIN_TILED_EXTENT = 16,
};

static void add_flat(struct builder *builder, const struct elementwise *elementwise,
                     const struct storer *storer, const char *name, uint64_t cost_ns)
{
    const struct coordinates flat = coordinates_flat();
    uint64_t count = shape_count(&elementwise->shape);
    struct launch launch = launch_begin(builder, "map/map.comp", THREADS);
    launch_u32(&launch, "count", count);
    loader_attach(&launch, "load", elementwise, &flat);
    storer_attach(&launch, "store", storer,
                  &(struct storer_layout){1, count, elementwise->root->dtype});
    launch_end(&launch, name, divide_up(count, (uint64_t)THREADS * QUAD), cost_ns);
}

/* The inputs are contiguous along the axis `fast`, and the result along `last`. */
static void add_tiled(struct builder *builder, const struct elementwise *elementwise,
                      const struct storer *storer, unsigned fast, unsigned last, uint64_t cost_ns)
{
    const struct shape *shape = &elementwise->shape;
    struct coordinates coordinates = {0};
    coordinates.of_axis[fast] = COORDINATE_COLUMN;
    coordinates.of_axis[last] = COORDINATE_ROW;

    unsigned order[SHAPE_MAX_RANK];
    unsigned count = 0;
    for (unsigned i = 0; i < shape->rank; i++)
        if (i != fast && i != last)
            order[count++] = i;
    order[count++] = fast;
    order[count] = last;
    const struct reindex as_stored = reindex_permute(shape, order);
    const struct storer permuted = {.destination = view_reindex(&storer->destination, &as_stored)};

    enum dtype dtype = elementwise->root->dtype;
    const struct storer_layout stored = {shape->dims[fast], shape->dims[last], dtype};
    uint32_t threads = builder->caps->max_workgroup_size >= TILED_THREADS ? TILED_THREADS : THREADS;
    uint32_t tile_rows = threads * QUAD * QUAD / TILE_COLUMNS;
    uint64_t down = divide_up(stored.rows, tile_rows);
    uint64_t across = divide_up(stored.columns, TILE_COLUMNS);
    struct launch launch = launch_begin(builder, "map/map_tiled.comp", threads);
    launch_define(&launch, "TILE_ROWS", tile_rows);
    launch_define(&launch, "TILE_COLUMNS", TILE_COLUMNS);
    launch_define_text(&launch, "Quad", glsl_vector(dtype));
    launch_divisor(&launch, "tiles_down", down);
    launch_divisor(&launch, "tiles_across", across);
    loader_attach(&launch, "load", elementwise, &coordinates);
    storer_attach(&launch, "store", &permuted, &stored);
    launch_end(&launch, "map_tiled",
               coordinate_extent(shape, &coordinates, COORDINATE_BATCH) * down * across, cost_ns);
}

void map_add_step(struct builder *builder, const struct elementwise *elementwise,
                  const struct view *destination)
{
    const struct shape *shape = &elementwise->shape;
    if (shape_count(shape) == 0)
        return;

    struct elementwise from = *elementwise;
    struct storer storer = {.destination = *destination};
    bool copies = storer_move_as_bits(builder, &from, &storer);
    uint64_t cost_ns = elementwise_cost_ns(builder, &from) + storer_cost_ns(builder, &storer);

    int fast = elementwise_fast_axis(builder->temp_arena, &from);
    int last = (int)shape->rank - 1;
    while (last > fast && shape->dims[last] == 1)
        last--;
    if (fast != last && shape->dims[fast] >= MIN_TILED_EXTENT &&
        shape->dims[last] >= MIN_TILED_EXTENT)
        add_tiled(builder, &from, &storer, (unsigned)fast, (unsigned)last, cost_ns);
    else
        add_flat(builder, &from, &storer, copies ? "copy" : "map", cost_ns);
}

struct view map_to_scratch(struct builder *builder, const struct elementwise *elementwise)
{
    struct storer storer = storer_to_scratch(
        builder, &(struct array_type){elementwise->root->dtype, elementwise->shape});
    map_add_step(builder, elementwise, &storer.destination);
    return storer.destination;
}
