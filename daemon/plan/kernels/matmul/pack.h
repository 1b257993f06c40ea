/* Packs a matmul's operands: copies them in the order in which tensor cores load them, with zeros
 * past the edges. Whatever an operand's strides and extents, the multiply then makes only whole,
 * aligned loads. kernels/matmul/packed.glsl describes the layout.
 *
 * f16 is copied as it is, and so is bf16 if the tensor cores take it. Any other operand is *scaled*
 * into f16's range, by a power of two for each mn. A *split* operand has two f16s for each element:
 * the nearest, and the nearest to the remainder. */
#pragma once

#include "plan/codegen/launch.h"
#include "plan/kernels/matmul/variant.h"

enum {
    PACK_PANEL =
        64, /* The mn in a panel: a multiple of every packed variant's part_m and part_n. */
    PACK_FALLBACK_BLOCK = 128, /* The side of the blocks in kernels/matmul/fallback.glsl. */
};

struct packed_input {
    struct plan_region region;
    uint64_t padded_mn;                         /* Of one matrix. */
    uint64_t exponents_offset, accuracy_offset; /* In bytes. */
    struct layout matrices; /* Which matrix each of the product's batches takes. */
};

struct packed_product {
    unsigned parts;
    bool bf16; /* The elements are bf16 rather than f16. */
    bool scaled;
    uint64_t stages; /* The steps that the multiply holds in registers. */
    uint64_t steps;  /* A multiple of that. */
    struct packed_input a, b;
};

/* The memory that both packed operands take. */
uint64_t matmul_packed_bytes(const struct caps *caps, const struct matmul_product *product,
                             const struct matmul_variant *variant);

/* Adds the param `name`, which is the address of the input, and returns the suffix of the functions
 * that load from it: its dtype, or that of two functions that evaluate a computed input. */
struct phrase matmul_attach_source(struct launch *launch, const char *name,
                                   const struct matmul_input *input);

/* Adds the steps that pack both. Unless `repack`, the engine may cache a stored buffer's copy. */
struct packed_product matmul_pack(struct builder *builder, const struct matmul_product *product,
                                  const struct matmul_variant *variant, bool repack);

/* Gives a kernel the defines and params of kernels/matmul/packed.glsl and fallback.glsl. */
void matmul_attach_packed(struct launch *launch, const struct matmul_product *product,
                          const struct packed_product *packed);
