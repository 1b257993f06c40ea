/* Conversion between element types on the host.
 *
 * Elements go a block at a time through a chain of steps, of which at most one loses anything. Each
 * step is a loop of fixed length over aligned memory, which the compiler can vectorise. */
#include "proto/tensor/dtype.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "proto/tensor/half.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are little-endian in memory");

enum { BLOCK_COUNT = 128 };

union block {
    uint8_t u8[BLOCK_COUNT];
    uint16_t u16[BLOCK_COUNT];
    uint32_t u32[BLOCK_COUNT];
    uint64_t u64[BLOCK_COUNT];
    int8_t i8[BLOCK_COUNT];
    int16_t i16[BLOCK_COUNT];
    int32_t i32[BLOCK_COUNT];
    int64_t i64[BLOCK_COUNT];
    float f32[BLOCK_COUNT];
    double f64[BLOCK_COUNT];
};

/* Rounds to odd, as odd_from_double does, so that a second rounding to 16 bits is still correct.
 * A double may lack room for the low 11 bits, so they are first folded into the bit above them. */
static float odd_from_unsigned(uint64_t value)
{
    if (value >> 53 == 0)
        return odd_from_double((double)value);
    uint64_t beyond_double = value & 0x7ff;
    return odd_from_double((double)((value - beyond_double) | (beyond_double ? 0x800 : 0)));
}

static float odd_from_signed(int64_t value)
{
    return value < 0 ? -odd_from_unsigned(-(uint64_t)value) : odd_from_unsigned((uint64_t)value);
}

/* These two give an integer of `size` bytes in the low bits of their result. */
static uint64_t saturate_unsigned(double value, size_t size)
{
    uint64_t max = UINT64_MAX >> (64 - 8 * size);
    if (value >= (double)max)
        return max;
    return value > 0 ? (uint64_t)value : 0;
}

static uint64_t saturate_signed(double value, size_t size)
{
    uint64_t max = UINT64_MAX >> (65 - 8 * size);
    if (value >= (double)max)
        return max;
    if (value <= -(double)max - 1)
        return ~max;
    return isnan(value) ? 0 : (uint64_t)(int64_t)value;
}

typedef void step(union block *restrict out, const union block *restrict in);

#define STEP(name, to, from, convert)                                                              \
    static void name(union block *restrict out, const union block *restrict in)                    \
    {                                                                                              \
        for (size_t i = 0; i < BLOCK_COUNT; i++)                                                   \
            out->to[i] = convert(in->from[i]);                                                     \
    }

#define SATURATING_STEP(name, saturate, size)                                                      \
    static void name(union block *restrict out, const union block *restrict in)                    \
    {                                                                                              \
        for (size_t i = 0; i < BLOCK_COUNT; i++)                                                   \
            out->u64[i] = saturate(in->f64[i], size);                                              \
    }

STEP(bool_to_u64, u64, u8, (bool))
STEP(u8_to_u64, u64, u8, (uint64_t))
STEP(u16_to_u64, u64, u16, (uint64_t))
STEP(u32_to_u64, u64, u32, (uint64_t))
STEP(i8_to_i64, i64, i8, (int64_t))
STEP(i16_to_i64, i64, i16, (int64_t))
STEP(i32_to_i64, i64, i32, (int64_t))
STEP(f16_to_f32, f32, u16, f16_to_float)
STEP(bf16_to_f32, f32, u16, bf16_to_float)
STEP(f32_to_f64, f64, f32, (double))

STEP(u64_to_f64, f64, u64, (double))
STEP(i64_to_f64, f64, i64, (double))
STEP(u64_to_f32, f32, u64, (float))
STEP(i64_to_f32, f32, i64, (float))
STEP(f64_to_f32, f32, f64, (float))
STEP(u64_to_odd, f32, u64, odd_from_unsigned)
STEP(i64_to_odd, f32, i64, odd_from_signed)
STEP(f64_to_odd, f32, f64, odd_from_double)
STEP(f32_to_f16, u16, f32, f16_from_float)
STEP(f32_to_bf16, u16, f32, bf16_from_float)

STEP(f64_to_bool, u8, f64, (bool))
STEP(low_to_bool, u8, u64, (bool))
STEP(low_8_bits, u8, u64, (uint8_t))
STEP(low_16_bits, u16, u64, (uint16_t))
STEP(low_32_bits, u32, u64, (uint32_t))

SATURATING_STEP(clamp_u8, saturate_unsigned, 1)
SATURATING_STEP(clamp_u16, saturate_unsigned, 2)
SATURATING_STEP(clamp_u32, saturate_unsigned, 4)
SATURATING_STEP(clamp_u64, saturate_unsigned, 8)
SATURATING_STEP(clamp_i8, saturate_signed, 1)
SATURATING_STEP(clamp_i16, saturate_signed, 2)
SATURATING_STEP(clamp_i32, saturate_signed, 4)
SATURATING_STEP(clamp_i64, saturate_signed, 8)

/* Every dtype widens without loss to one of these. */
enum wide { WIDE_U64, WIDE_I64, WIDE_F32, WIDE_F64, WIDE_END };

static const struct {
    enum wide wide;
    step *widen;
} sources[DTYPE_END] = {
    [DTYPE_BOOL] = {WIDE_U64, bool_to_u64}, [DTYPE_U8] = {WIDE_U64, u8_to_u64},
    [DTYPE_U16] = {WIDE_U64, u16_to_u64},   [DTYPE_U32] = {WIDE_U64, u32_to_u64},
    [DTYPE_U64] = {WIDE_U64, NULL},         [DTYPE_I8] = {WIDE_I64, i8_to_i64},
    [DTYPE_I16] = {WIDE_I64, i16_to_i64},   [DTYPE_I32] = {WIDE_I64, i32_to_i64},
    [DTYPE_I64] = {WIDE_I64, NULL},         [DTYPE_F16] = {WIDE_F32, f16_to_f32},
    [DTYPE_BF16] = {WIDE_F32, bf16_to_f32}, [DTYPE_F32] = {WIDE_F32, NULL},
    [DTYPE_F64] = {WIDE_F64, NULL},
};

enum { NARROWING_STEPS = 3 };

/* The steps to each dtype from u64, i64, f32 and f64. */
/* clang-format off */
#define TO_INTEGER(clamp, low_bits) \
    {{low_bits}, {low_bits}, {f32_to_f64, clamp, low_bits}, {clamp, low_bits}}
#define TO_HALF(round) {{u64_to_odd, round}, {i64_to_odd, round}, {round}, {f64_to_odd, round}}
/* clang-format on */
static step *const narrowings[DTYPE_END][WIDE_END][NARROWING_STEPS] = {
    [DTYPE_BOOL] = {{low_to_bool}, {low_to_bool}, {f32_to_f64, f64_to_bool}, {f64_to_bool}},
    [DTYPE_U8] = TO_INTEGER(clamp_u8, low_8_bits),
    [DTYPE_U16] = TO_INTEGER(clamp_u16, low_16_bits),
    [DTYPE_U32] = TO_INTEGER(clamp_u32, low_32_bits),
    [DTYPE_U64] = TO_INTEGER(clamp_u64, NULL),
    [DTYPE_I8] = TO_INTEGER(clamp_i8, low_8_bits),
    [DTYPE_I16] = TO_INTEGER(clamp_i16, low_16_bits),
    [DTYPE_I32] = TO_INTEGER(clamp_i32, low_32_bits),
    [DTYPE_I64] = TO_INTEGER(clamp_i64, NULL),
    [DTYPE_F16] = TO_HALF(f32_to_f16),
    [DTYPE_BF16] = TO_HALF(f32_to_bf16),
    [DTYPE_F32] = {{u64_to_f32}, {i64_to_f32}, {NULL}, {f64_to_f32}},
    [DTYPE_F64] = {{u64_to_f64}, {i64_to_f64}, {f32_to_f64}, {NULL}},
};

/* Converts blocks[0], using both blocks, and returns the one that holds the result. */
static const union block *block_convert(union block blocks[2], enum dtype to, enum dtype from)
{
    step *const *narrow = narrowings[to][sources[from].wide];
    step *const steps[] = {sources[from].widen, narrow[0], narrow[1], narrow[2]};
    size_t current = 0;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (steps[i]) {
            steps[i](&blocks[1 - current], &blocks[current]);
            current = 1 - current;
        }
    }
    return &blocks[current];
}

void dtype_convert(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype,
                   size_t count)
{
    size_t to_size = dtype_size(to_dtype);
    size_t from_size = dtype_size(from_dtype);
    if (to_dtype == from_dtype && count > 0) {
        memcpy(to, from, count * to_size);
        return;
    }
    union block blocks[2] = {{.u64 = {0}}};
    for (size_t done = 0; done < count; done += BLOCK_COUNT) {
        size_t part = count - done < BLOCK_COUNT ? count - done : BLOCK_COUNT;
        memcpy(&blocks[0], (const char *)from + done * from_size, part * from_size);
        const union block *result = block_convert(blocks, to_dtype, from_dtype);
        memcpy((char *)to + done * to_size, result, part * to_size);
    }
}
