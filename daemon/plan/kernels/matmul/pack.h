/* A matmul's operand, rewritten in the order in which tensor cores take it.
 *
 * Lines are grouped in *panels*, and k is cut into *steps* of one fragment. A panel is stored step
 * by step, and a step fragment by fragment, with zeros past the matrix's edges. Whatever the
 * operand's strides and edges, the multiply then makes only whole, aligned loads.
 *
 * f16 stays as it is, and so does bf16 if the tensor cores take it. Any other operand is *scaled*
 * into f16, each line by a power of two. After the fragments come
 * those exponents, and notes on what was lost (kernels/matmul/accuracy.glsl). A *split* operand has
 * two f16s for each element: the nearest, and the nearest to what that leaves. */
#pragma once

#include "plan/codegen/launch.h"
#include "plan/kernels/matmul/variant.h"

enum {
    PACK_PANEL = 64,    /* Lines. Each subgroup's part of the result divides this. */
    PACK_VERDICT = 128, /* The side of the blocks that kernels/matmul/fallback.glsl shares out. */
};

struct packed_lines {
    struct plan_region region;
    uint64_t padded_lines;                   /* Of one matrix. */
    uint64_t exponents_offset, notes_offset; /* In bytes. */
    struct layout matrices;                  /* Which matrix each of the product's batches takes. */
};

struct packed_product {
    unsigned parts;
    bool bf16; /* The elements are, rather than f16. */
    bool scaled;
    uint64_t steps;
    struct packed_lines a, b;
};

/* What packing both operands takes, in memory. */
uint64_t matmul_packed_bytes(const struct caps *caps, const struct matmul_product *product,
                             const struct matmul_variant *variant);

/* Adds the steps that pack them. Unless `repack`, a stored buffer's packed form may be kept. */
struct packed_product matmul_pack(struct builder *builder, const struct matmul_product *product,
                                  const struct matmul_variant *variant, bool repack);

/* Gives a kernel what kernels/matmul/packed.glsl and matmul/fallback.glsl need. */
void matmul_attach_packed(struct launch *launch, const struct matmul_product *product,
                          const struct packed_product *packed);
