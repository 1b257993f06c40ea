/* Folds bit casts, and the functions that pack several numbers into a u32. */
#include <math.h>

#include "wgsl/builtins/fold.h"

/* Puts the low bits of `value` in field `index` of a result whose fields are `width` bits each. */
static void put(struct fold *f, size_t index, size_t width, int64_t value)
{
    size_t start = index * width;
    f->out[start / 32].i |= (value & ((INT64_C(1) << width) - 1)) << start % 32;
}

static int64_t get(const union numeric *words, size_t index, size_t width, bool is_signed)
{
    size_t start = index * width;
    int64_t span = INT64_C(1) << width;
    int64_t field = words[start / 32].i >> start % 32 & (span - 1);
    return is_signed && 2 * field >= span ? field - span : field;
}

static void pack_bits(struct fold *f, enum scalar scalar)
{
    for (size_t i = 0; i < f->types[0]->count; i++) {
        union numeric x = f->in[0][i];
        f->overflowed |=
            is_float(scalar) ? !wgsl_number_fits(scalar, &x) : x.i < INT32_MIN || x.i > UINT32_MAX;
        put(f, i, scalar == SCALAR_F16 ? 16 : 32, wgsl_number_bits(scalar, x));
    }
}

static void unpack_bits(struct fold *f, enum scalar scalar)
{
    for (size_t i = 0; i < f->result->count; i++)
        f->out[i] = wgsl_number_from_bits(
            scalar, (uint32_t)get(f->in[0], i, scalar == SCALAR_F16 ? 16 : 32, false));
}

FOLD_WHOLE(to_bits, pack_bits(f, f->scalar))
FOLD_WHOLE(from_bits, unpack_bits(f, f->result->scalar))
FOLD_WHOLE(pack_halves, pack_bits(f, SCALAR_F16))
FOLD_WHOLE(unpack_halves, unpack_bits(f, SCALAR_F16))

/* The integer that stands for 1.0. */
static double unit_of(size_t width, bool is_signed)
{
    return (1 << (width - is_signed)) - 1;
}

static void pack_normalized(struct fold *f, bool is_signed)
{
    size_t width = 32 / f->types[0]->count;
    for (size_t i = 0; i < f->types[0]->count; i++) {
        double x = fmin(fmax(f->in[0][i].f, is_signed ? -1 : 0), 1);
        put(f, i, width, (int64_t)floor(0.5 + x * unit_of(width, is_signed)));
    }
}

static void unpack_normalized(struct fold *f, bool is_signed)
{
    size_t width = 32 / f->result->count;
    for (size_t i = 0; i < f->result->count; i++)
        f->out[i].f =
            fmax((double)get(f->in[0], i, width, is_signed) / unit_of(width, is_signed), -1);
}

FOLD_WHOLE(pack_snorm, pack_normalized(f, true))
FOLD_WHOLE(pack_unorm, pack_normalized(f, false))
FOLD_WHOLE(unpack_snorm, unpack_normalized(f, true))
FOLD_WHOLE(unpack_unorm, unpack_normalized(f, false))

void wgsl_fold_pack_bytes(struct fold *f)
{
    for (size_t i = 0; i < 4; i++)
        put(f, i, 8, f->in[0][i].i);
}

void wgsl_fold_pack_clamped(struct fold *f)
{
    int64_t least = f->scalar == SCALAR_I32 ? INT8_MIN : 0;
    for (size_t i = 0; i < 4; i++) {
        union numeric x[] = {f->in[0][i], integer(least), integer(least + UINT8_MAX)};
        put(f, i, 8, wgsl_fold_clamp(f, x).i);
    }
}

void wgsl_fold_unpack_bytes(struct fold *f)
{
    for (size_t i = 0; i < 4; i++)
        f->out[i].i = get(f->in[0], i, 8, f->result->scalar == SCALAR_I32);
}

void wgsl_fold_dot_bytes(struct fold *f)
{
    bool is_signed = f->result->scalar == SCALAR_I32;
    for (size_t i = 0; i < 4; i++)
        f->out->i += get(f->in[0], i, 8, is_signed) * get(f->in[1], i, 8, is_signed);
}
