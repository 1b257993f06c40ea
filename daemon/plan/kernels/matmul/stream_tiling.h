/* Decides how a streaming kernel divides a product between workgroups, subgroups and lanes.
 * kernels/matmul/stream/work.glsl defines the terms. */
#pragma once

#include "base/device/caps.h"
#include "plan/kernels/matmul/product.h"

enum {
    STREAM_MAX_ROWS = 32,       /* With more rows in x, a product is no longer bound by memory. */
    STREAM_MAX_STAGED_ROWS = 4, /* With more, one map costs less than staging in every workgroup. */
    STREAM_PIECE_BYTES = 16,    /* The widest load. */
    STREAM_OCTET = 8,           /* The elements that a thread stages at once, or gives one scale. */
};

struct stream_tiling {
    bool tensor; /* It is for the kernel that uses tensor cores. */
    uint32_t x_rows;
    uint32_t piece_bytes; /* Of w. */
    uint32_t block_rows, block_k;
    uint32_t across;
    uint32_t in_flight; /* The blocks that a lane loads at once. */
    bool scales_sums;   /* Scales apply to the sums of a block, rather than to its elements. */
    uint32_t subgroups, sharers;
    uint32_t join_rows;
    bool stores_quads;
    uint64_t splits, split_depth;
    uint64_t x_tiles, w_tiles;
    uint32_t staged_pieces; /* The room for x in shared memory, or 0 if it is not staged. */
};

static inline bool stream_x_is_a(const struct matmul_product *product)
{
    return product->scales.group > 0 || product->a.count <= product->b.count;
}

static inline const struct matmul_input *stream_x(const struct matmul_product *product)
{
    return stream_x_is_a(product) ? &product->a : &product->b;
}

static inline const struct matmul_input *stream_w(const struct matmul_product *product)
{
    return stream_x_is_a(product) ? &product->b : &product->a;
}

/* Whether a kernel can load pieces of x as it is stored. If not, x is staged or else copied. */
static inline bool stream_x_is_readable(const struct matmul_product *product)
{
    const struct matmul_input *x = stream_x(product);
    return !product->prologue && matmul_input_is_plain(product, x) &&
           (x->k_major || product->k == 0);
}

/* The bytes in each load of the input's pieces, as in kernels/matmul/stream/pieces.glsl. */
uint32_t stream_alignment(const struct matmul_product *product, const struct matmul_input *input,
                          uint32_t piece_bytes);

/* Whether the streaming kernel with this tiling is the best of all kernels for the product. */
bool stream_suits(const struct caps *caps, const struct matmul_product *product,
                  const struct stream_tiling *tiling);

/* `splits` is the split-K factor that the job asks for, or 0. */
struct stream_tiling stream_tiling_of(const struct caps *caps, const struct matmul_product *product,
                                      bool tensor, uint64_t splits);
