/* The host side of kernels/bench/matmul_*.wgsl. */
#include "bench/suites/matmul/baseline.h"

#include "base/system/numeric.h"
#include "bench/harness/wgsl.h"

enum {
    SHORT_LOOPS_MAX_K = 2048, /* Their loops may take 30 iterations for each unit of k. */
    MAX_BANDS = 1024,
};

const struct baseline baselines[] = {
    {"tiled16", "bench/matmul_tiled16.wgsl", "16x16 tiles, sizes in a uniform buffer", 16, false},
    {"tiled16_push", "bench/matmul_tiled16.wgsl", "16x16 tiles, sizes in push constants", 16, true},
    {"coarse64", "bench/matmul_coarse64.wgsl", "64x64x16 tiles, 4x4 a thread", 64, false},
    {"block64", "bench/matmul_block64.wgsl", "64x64x8 tiles, 8x8 a thread in vec4s", 64, false},
};

const char *baseline_why_not(const struct baseline *baseline, const struct caps *caps,
                             enum dtype dtype, struct matmul_size size)
{
    if (dtype != DTYPE_F32)
        return "the baselines take only f32";
    if (!caps_has(caps, FEATURE_USER_KERNELS))
        return "users' kernels are off on this device";
    uint64_t largest = max_u64(max_u64(size.m * size.k, size.k * size.n), size.m * size.n);
    if (largest * sizeof(float) > caps->user.max_storage_bytes)
        return "a matrix is over the device's max_binding_bytes";
    if (divide_up(size.n, baseline->tile) > caps->max_workgroups[0])
        return "n needs more than the device's max_workgroups";
    if (size.k > SHORT_LOOPS_MAX_K && !caps_has(caps, FEATURE_LONG_LOOPS))
        return "this driver would cut its loops short for a k over 2048";
    return NULL;
}

/* A user's kernel cannot be interrupted, so a large product is cut into bands of rows. A discrete
 * GPU does a product of size 4096 in one band. */
static uint64_t tiles_in_band(const struct baseline *baseline, const struct caps *caps,
                              struct matmul_size size)
{
    static const uint64_t most_products[] = {[DEVICE_CPU] = UINT64_C(1) << 26,
                                             [DEVICE_INTEGRATED] = UINT64_C(1) << 33,
                                             [DEVICE_DISCRETE] = UINT64_C(1) << 36};
    uint64_t tiles = most_products[caps->type] / (baseline->tile * size.k * size.n);
    tiles = max_u64(tiles, divide_up(size.m, baseline->tile * MAX_BANDS));
    return min_u64(tiles, caps->max_workgroups[1]);
}

struct ops baseline_ops(struct arena *arena, const struct baseline *baseline,
                        const struct caps *caps, struct matmul_size size)
{
    const char *source = wgsl_source(baseline->file);
    if (baseline->pushes)
        source = wgsl_edit(arena, source, "@group(0) @binding(3) var<uniform>", "var<immediate>");

    uint64_t band = tiles_in_band(baseline, caps, size) * baseline->tile;
    size_t count = divide_up(size.m, band);
    struct op *ops = ARENA_NEW(arena, struct op, count);
    for (size_t i = 0; i < count; i++) {
        const struct wgsl_call call = {
            .source = source,
            .buffers = {"a", "b", "c"},
            .values = {size.m, size.k, size.n, i * band},
            .value_count = 4,
            .uniform = !baseline->pushes,
            .groups = {divide_up(size.n, baseline->tile),
                       divide_up(min_u64(band, size.m - i * band), baseline->tile)},
        };
        ops[i] = *wgsl_op(arena, &call);
    }
    return (struct ops){ops, count};
}
