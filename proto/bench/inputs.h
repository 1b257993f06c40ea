/* Seeded random inputs. An element depends only on its seed and index, so an input of any size is
 * streamed to the device and read again by a reference without ever being kept. */
#pragma once

#include "proto/tensor/shape.h"

struct input {
    struct array_type type; /* Of a floating-point dtype. */
    uint64_t seed;
};

/* Output `index` of the SplitMix64 generator. */
static inline uint64_t random_bits(uint64_t seed, uint64_t index)
{
    uint64_t bits = seed + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* Uniform in [-1, 1), on the finest even grid that both the dtype and f32 hold exactly. */
static inline float input_at(const struct input *input, uint64_t index)
{
    uint64_t bits = random_bits(input->seed, index);
    if (input->type.dtype == DTYPE_F16)
        return (float)((int32_t)(bits >> 52) - (1 << 11)) * 0x1p-11F;
    if (input->type.dtype == DTYPE_BF16)
        return (float)((int32_t)(bits >> 55) - (1 << 8)) * 0x1p-8F;
    return (float)((int32_t)(bits >> 39) - (1 << 24)) * 0x1p-24F;
}

/* Writes `count` elements in the input's dtype, starting with element `first`. */
void input_fill(const struct input *input, uint64_t first, size_t count, void *elements);
