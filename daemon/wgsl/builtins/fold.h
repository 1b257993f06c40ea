/* Constant folding for operators and built-in functions. These functions calculate in int64_t and
 * double, and the caller wraps or rounds the result to its type. */
#pragma once

#include "wgsl/ir/value.h"

enum { MAX_ARGUMENTS = 4 };

struct fold {
    enum scalar scalar; /* The scalar that S stands for in the overload's row. */
    const struct type *types[MAX_ARGUMENTS], *result;
    union numeric in[MAX_ARGUMENTS][MAX_COMPONENTS]; /* Column by column; zero if not given. */
    union numeric out[MAX_COMPONENTS];
    bool overflowed;
};

/* Gives one component of the result from that component of each argument. */
typedef union numeric fold_each(struct fold *f, const union numeric *x);
/* Fills `out` from `in`. */
typedef void fold_whole(struct fold *f);
/* Says what is wrong with one component of the guarded arguments, or gives NULL. */
typedef const char *fold_guard(const struct fold *f, const union numeric *x);

/* These define wgsl_fold_NAME or wgsl_guard_NAME from one expression over `f` and `x`. */
#define FOLD_EACH(name, result)                                                                    \
    union numeric wgsl_fold_##name(struct fold *f, const union numeric *x)                         \
    {                                                                                              \
        (void)f;                                                                                   \
        return result;                                                                             \
    }
#define FOLD_WHOLE(name, action)                                                                   \
    void wgsl_fold_##name(struct fold *f)                                                          \
    {                                                                                              \
        action;                                                                                    \
    }
#define FOLD_GUARD(name, is_wrong, message)                                                        \
    const char *wgsl_guard_##name(const struct fold *f, const union numeric *x)                    \
    {                                                                                              \
        (void)f;                                                                                   \
        return (is_wrong) ? (message) : NULL;                                                      \
    }

static inline union numeric integer(int64_t i)
{
    return (union numeric){.i = i};
}

static inline union numeric real(double f)
{
    return (union numeric){.f = f};
}

/* fold_arithmetic.c */
fold_each wgsl_fold_add, wgsl_fold_subtract, wgsl_fold_multiply, wgsl_fold_divide,
    wgsl_fold_remainder, wgsl_fold_negate, wgsl_fold_abs, wgsl_fold_sign, wgsl_fold_equal,
    wgsl_fold_unequal, wgsl_fold_less, wgsl_fold_at_most, wgsl_fold_greater, wgsl_fold_at_least,
    wgsl_fold_min, wgsl_fold_max, wgsl_fold_clamp, wgsl_fold_select, wgsl_fold_convert;
fold_guard wgsl_guard_divisor, wgsl_guard_bounds, wgsl_guard_lane, wgsl_guard_quad_lane;

/* fold_real.c */
double wgsl_degrees(double x);
double wgsl_radians(double x);
double wgsl_fract(double x);
double wgsl_inverse_sqrt(double x);
double wgsl_saturate(double x);
double wgsl_quantize(double x);
fold_each wgsl_fold_atan2, wgsl_fold_fma, wgsl_fold_ldexp, wgsl_fold_mix, wgsl_fold_pow,
    wgsl_fold_smoothstep, wgsl_fold_step;
fold_whole wgsl_fold_frexp, wgsl_fold_modf;

/* fold_geometry.c */
fold_whole wgsl_fold_product, wgsl_fold_cross, wgsl_fold_determinant, wgsl_fold_distance,
    wgsl_fold_face_forward, wgsl_fold_normalize, wgsl_fold_reflect, wgsl_fold_refract,
    wgsl_fold_transpose;

/* fold_bits.c */
fold_each wgsl_fold_not, wgsl_fold_complement, wgsl_fold_bit_and, wgsl_fold_bit_or,
    wgsl_fold_bit_xor, wgsl_fold_shift_left, wgsl_fold_shift_right, wgsl_fold_leading_zeros,
    wgsl_fold_trailing_zeros, wgsl_fold_one_bits, wgsl_fold_leading_bit, wgsl_fold_trailing_bit,
    wgsl_fold_extract_bits, wgsl_fold_insert_bits, wgsl_fold_reverse_bits;
fold_whole wgsl_fold_all, wgsl_fold_any;
fold_guard wgsl_guard_shift, wgsl_guard_field;

/* fold_packing.c */
fold_whole wgsl_fold_to_bits, wgsl_fold_from_bits, wgsl_fold_pack_halves, wgsl_fold_pack_snorm,
    wgsl_fold_pack_unorm, wgsl_fold_pack_bytes, wgsl_fold_pack_clamped, wgsl_fold_unpack_halves,
    wgsl_fold_unpack_snorm, wgsl_fold_unpack_unorm, wgsl_fold_unpack_bytes, wgsl_fold_dot_bytes;
