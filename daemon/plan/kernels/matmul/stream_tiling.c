/* The rules here come from sweeps on an H100. */
#include "plan/kernels/matmul/stream_tiling.h"

#include "base/system/numeric.h"
#include "plan/codegen/launch.h"
#include "plan/kernels/matmul/staged_norm.h"

enum {
    MAX_FMA_ROWS = 8,    /* Of x. With more, multiply-adds cannot keep up with memory. */
    MIN_TENSOR_ROWS = 8, /* Fewer rows of x cost as much, so they share a kernel. */
    MIN_SIDE = 32,       /* A shorter k or w would leave most lanes idle. */
    LINE_LANES = 8,      /* The pieces in a cache line. */
    SUBGROUPS = 8,
    MIN_STAGED_BYTES = 4 << 10, /* Sizes are powers of two from this, to keep kernels few. */
    MAX_STAGED_BYTES = 32 << 10,
    JOIN_BYTES = 9 << 10,
    /* A second dispatch pays only if it lets each workgroup read at least this much less. */
    MIN_SPLIT_BYTES = 128 << 10,
    /* Old lavapipe ends a shader's loops after 65,535 iterations in all, and an iteration takes at
     * least 16 of k. */
    MAX_DEPTH = 1 << 17,
};

static uint32_t power_of_two_above(uint64_t value)
{
    return 1U << ceil_log2(value);
}

static uint32_t x_piece(const struct matmul_product *product)
{
    return STREAM_PIECE_BYTES / (uint32_t)dtype_size(product->dtype);
}

static uint64_t part_rows(const struct stream_tiling *tiling)
{
    return (uint64_t)tiling->across * tiling->block_rows;
}

/* How much of k one subgroup takes in an iteration. */
static uint64_t subgroup_step(const struct caps *caps, const struct stream_tiling *tiling)
{
    return (uint64_t)(caps->subgroup_size / tiling->across) * tiling->block_k * tiling->in_flight;
}

static void choose_blocks(const struct caps *caps, const struct matmul_product *product,
                          struct stream_tiling *t)
{
    const struct matmul_input *w = stream_w(product);
    uint64_t rows = stream_x(product)->count;
    bool cpu = caps->type == DEVICE_CPU;
    t->x_rows =
        power_of_two_above(t->tensor ? min_u64(max_u64(rows, MIN_TENSOR_ROWS), STREAM_MAX_ROWS)
                                     : min_u64(rows, MAX_FMA_ROWS));
    t->piece_bytes = !w->k_major && w->bits == 8 ? STREAM_PIECE_BYTES / 2 : STREAM_PIECE_BYTES;
    uint32_t piece = t->piece_bytes * 8 / w->bits;
    t->block_rows = !w->k_major ? piece : t->tensor && cpu ? 8 : 4;
    t->block_k = w->k_major ? piece : x_piece(product);
    t->in_flight = w->k_major && !cpu ? 2 : 1;
    if (t->tensor)
        t->across = caps->subgroup_size == 32 ? 8 : 1;
    else if (w->k_major)
        t->across = (uint32_t)divide_up(caps->subgroup_size, LINE_LANES);
    else
        t->across = (uint32_t)min_u64(caps->subgroup_size, 4);
    t->subgroups = (uint32_t)min_u64(SUBGROUPS, caps->max_workgroup_size / caps->subgroup_size);
}

static void choose_sharers(const struct caps *caps, const struct matmul_product *product,
                           struct stream_tiling *t)
{
    t->sharers = t->subgroups;
    while (t->sharers > 1 && subgroup_step(caps, t) * t->sharers / 2 >= product->k)
        t->sharers /= 2;
}

static void choose_splits(const struct caps *caps, const struct matmul_product *product,
                          uint64_t splits, struct stream_tiling *t)
{
    const struct matmul_input *w = stream_w(product);
    uint64_t tile_rows = part_rows(t) * (t->subgroups / t->sharers);
    t->x_tiles = divide_up(stream_x(product)->count, t->x_rows);
    t->w_tiles = divide_up(w->count, tile_rows);
    uint64_t groups = shape_count(&product->batch) * t->x_tiles * t->w_tiles;
    uint64_t k = max_u64(product->k, 1);
    if (splits == 0 && 2 * groups < caps->compute_units)
        splits = min_u64(2 * (uint64_t)caps->compute_units / groups,
                         tile_rows * k * w->bits / 8 / MIN_SPLIT_BYTES);

    uint64_t step = subgroup_step(caps, t) * t->sharers;
    t->split_depth = min_u64(round_up(divide_up(k, max_u64(splits, 1)), step), MAX_DEPTH);
    t->splits = divide_up(k, t->split_depth);
}

/* This and the next match the arrays that the kernels declare. */
static uint64_t join_bytes(const struct matmul_product *product, const struct stream_tiling *t)
{
    return (uint64_t)t->subgroups * t->join_rows * (part_rows(t) + 1) *
           dtype_size(product->sum_dtype);
}

static uint64_t with_gaps(uint64_t staged_bytes)
{
    return staged_bytes + staged_bytes / 8;
}

static void choose_shared_memory(const struct caps *caps, const struct matmul_product *product,
                                 struct stream_tiling *t)
{
    t->join_rows = t->x_rows;
    while (t->join_rows > 1 && join_bytes(product, t) > JOIN_BYTES)
        t->join_rows /= 2;

    uint64_t rows = stream_x(product)->count;
    uint64_t bytes = rows * round_up(min_u64(product->k, t->split_depth), STREAM_OCTET) *
                     dtype_size(product->dtype);
    /* A lane of the FMA kernel that has many k would otherwise read x with a wide stride. */
    bool wanted =
        !stream_x_is_readable(product) || (!t->tensor && t->block_k > 2 * x_piece(product));
    if (!wanted || rows > STREAM_MAX_STAGED_ROWS || bytes > MAX_STAGED_BYTES)
        return;
    bytes = power_of_two_above(max_u64(bytes, MIN_STAGED_BYTES));
    if (with_gaps(bytes) + join_bytes(product, t) + STAGED_NORM_BYTES <= caps->shared_memory_bytes)
        t->staged_pieces = (uint32_t)(bytes / STREAM_PIECE_BYTES);
}

struct stream_tiling stream_tiling_of(const struct caps *caps, const struct matmul_product *product,
                                      bool tensor, uint64_t splits)
{
    struct stream_tiling tiling = {.tensor = tensor};
    choose_blocks(caps, product, &tiling);
    choose_sharers(caps, product, &tiling);
    choose_splits(caps, product, splits, &tiling);
    choose_shared_memory(caps, product, &tiling);
    return tiling;
}

/* A CPU only emulates tensor cores. */
static bool has_tensor_cores(const struct caps *caps, enum dtype dtype)
{
    return caps->type != DEVICE_CPU && caps_knows_fragments(caps) &&
           (dtype == DTYPE_F16 || (dtype == DTYPE_BF16 && caps_has(caps, FEATURE_BF16_MATRICES)));
}

bool stream_suits(const struct caps *caps, const struct matmul_product *product, bool tensor)
{
    const struct matmul_input *w = stream_w(product);
    uint64_t rows = stream_x(product)->count;
    if (rows > STREAM_MAX_ROWS || w->count < MIN_SIDE || product->k < MIN_SIDE)
        return false;
    if (has_tensor_cores(caps, product->dtype) && (rows > 1 || w->bits < 16))
        return tensor;
    return !tensor && rows <= MAX_FMA_ROWS;
}
