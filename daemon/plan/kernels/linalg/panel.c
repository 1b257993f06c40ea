/* The host side of kernels/linalg/panel.glsl. */
#include "plan/kernels/linalg/panel.h"

#include "plan/codegen/indexing.h"

enum {
    /* On a GPU, these two fill half of a compute unit's registers. */
    GPU_THREADS = 512,
    BYTES_PER_LANE = 256,
    CPU_THREADS = 128,
    MAX_GPU_WIDTH = 32,
    MAX_CPU_WIDTH = 16, /* A wider panel takes a CPU much longer to compile. */
};

uint64_t panel_width_for(uint64_t columns)
{
    return max_u64(UINT64_C(1) << ceil_log2(columns), QUAD_WIDTH);
}

struct panel_tiling panel_tiling_of(const struct caps *caps, enum dtype dtype, uint64_t rows,
                                    uint64_t widest)
{
    bool on_cpu = caps->type == DEVICE_CPU;
    struct panel_tiling tiling = {.threads = on_cpu ? CPU_THREADS : GPU_THREADS};
    while (tiling.threads > caps->max_workgroup_size)
        tiling.threads /= 2;
    uint64_t padded_rows = UINT64_C(1) << ceil_log2(rows);
    tiling.rows_per_lane = divide_up(padded_rows, tiling.threads);
    uint64_t room = BYTES_PER_LANE / dtype_size(dtype) / tiling.rows_per_lane;
    widest = min_u64(widest, on_cpu ? MAX_CPU_WIDTH : MAX_GPU_WIDTH);
    tiling.width = panel_width_for(min_u64(room, widest));
    tiling.lanes = max_u64(padded_rows / tiling.rows_per_lane, tiling.width);
    return tiling;
}

bool panel_is_aligned(const struct view *m)
{
    return view_starts_aligned(m, QUAD_WIDTH) && matrices_columns(m) % QUAD_WIDTH == 0 &&
           m->layout.strides[1] % QUAD_WIDTH == 0 &&
           (m->layout.strides[0] % QUAD_WIDTH == 0 || matrices_count(m) == 1);
}

struct launch panel_launch(struct builder *builder, const char *file,
                           const struct panel_tiling *tiling, const struct view *panel,
                           bool aligned)
{
    struct launch launch = matrices_launch(builder, file, tiling->threads, panel->type.dtype);
    launch_define(&launch, "WIDTH", tiling->width);
    launch_define(&launch, "ROWS", tiling->rows_per_lane);
    launch_define(&launch, "ALIGNED", aligned);
    launch_u32(&launch, "rows", matrices_rows(panel));
    launch_u32(&launch, "columns", matrices_columns(panel));
    return launch;
}

void panel_launch_end(struct launch *launch, const char *name, const struct panel_tiling *tiling,
                      enum dtype dtype, uint64_t teams)
{
    const struct team_work work = {teams, tiling->lanes, tiling->width,
                                   tiling->lanes * tiling->rows_per_lane * tiling->width};
    matrices_launch_end(launch, name, dtype, &work);
}
