/* The two 16-bit float formats, to and from float. Narrowing rounds to nearest, ties to even. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t float_to_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Rounding to odd keeps in the last bit whether anything was dropped, so that rounding the float
 * again, to 16 bits, gives what rounding the original would. */
static inline float odd_from_double(double value)
{
    float nearest = (float)value;
    if (nearest == value || isnan(value))
        return nearest;
    uint32_t toward_zero = float_to_bits(nearest) - (fabsf(nearest) > fabs(value));
    return float_from_bits(toward_zero | 1);
}

/* Drops the low `count` bits. A carry out of a float's fraction rightly raises its exponent. */
static inline uint32_t shift_to_even(uint32_t bits, unsigned count)
{
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

static inline float bf16_to_float(uint16_t half)
{
    return float_from_bits((uint32_t)half << 16);
}

static inline uint16_t bf16_from_float(float value)
{
    uint32_t bits = float_to_bits(value);
    uint32_t quiet_nan = bits >> 16 | 0x40;
    return (uint16_t)((bits & 0x7fffffff) > 0x7f800000 ? quiet_nan : shift_to_even(bits, 16));
}

enum {
    F16_FEWER_FRACTION_BITS = 23 - 10,
    F16_REBIAS = (127 - 15) << 23, /* The gap between the exponents' biases, in a float's bits. */
    F16_LEAST_NORMAL = 0x0400,
    F16_INFINITY = 0x7c00,
};

static inline float f16_to_float(uint16_t half)
{
    uint32_t magnitude = half & 0x7fffU;
    uint32_t bits = (magnitude << F16_FEWER_FRACTION_BITS) + F16_REBIAS;
    if (magnitude >= F16_INFINITY)
        bits |= 0x7f800000;
    if (magnitude < F16_LEAST_NORMAL)
        bits = float_to_bits((float)magnitude * 0x1p-24F);
    return float_from_bits((half & 0x8000U) << 16 | bits);
}

static inline uint16_t f16_from_float(float value)
{
    uint32_t sign = float_to_bits(value) >> 16 & 0x8000;
    uint32_t bits = float_to_bits(value) & 0x7fffffff;
    float magnitude = float_from_bits(bits);
    uint32_t half = F16_INFINITY | 0x200; /* NaN fails each comparison. */
    if (magnitude < 0x1p-14F) /* Floats next to 0.5 are as far apart as f16's subnormals. */
        half = float_to_bits(magnitude + 0.5F) - float_to_bits(0.5F);
    else if (magnitude < 0x1p16F)
        half = shift_to_even(bits - F16_REBIAS, F16_FEWER_FRACTION_BITS);
    else if (magnitude >= 0x1p16F)
        half = F16_INFINITY;
    return (uint16_t)(sign | half);
}
