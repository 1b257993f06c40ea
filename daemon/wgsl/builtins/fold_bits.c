/* Folds logical operators, and the functions of an integer's bits. */
#include "wgsl/builtins/fold.h"

FOLD_EACH(not, integer(!x->i))
FOLD_EACH(complement, integer(~x->i))
FOLD_EACH(bit_and, integer((x[0].i & x[1].i)))
FOLD_EACH(bit_or, integer(x[0].i | x[1].i))
FOLD_EACH(bit_xor, integer(x[0].i ^ x[1].i))

void wgsl_fold_all(struct fold *f)
{
    f->out->i = true;
    for (size_t i = 0; i < f->types[0]->count; i++)
        f->out->i &= f->in[0][i].i;
}

void wgsl_fold_any(struct fold *f)
{
    for (size_t i = 0; i < f->types[0]->count; i++)
        f->out->i |= f->in[0][i].i;
}

/* Unlike other arithmetic, a left shift that overflows is an error in every type. */
union numeric wgsl_fold_shift_left(struct fold *f, const union numeric *x)
{
    if (x[1].i >= 64) {
        f->overflowed |= x[0].i != 0;
        return integer(0);
    }
    union numeric result = integer((int64_t)((uint64_t)x[0].i << x[1].i));
    f->overflowed |= result.i >> x[1].i != x[0].i || !wgsl_number_fits(f->scalar, &result);
    return result;
}

FOLD_EACH(shift_right, integer(x[0].i >> (x[1].i < 64 ? x[1].i : 63)))
FOLD_GUARD(shift, x->i >= 32 && !is_abstract(f->scalar), "a shift must be by less than 32 bits")
FOLD_EACH(leading_zeros, integer(x->i ? __builtin_clz((uint32_t)x->i) : 32))
FOLD_EACH(trailing_zeros, integer(x->i ? __builtin_ctz((uint32_t)x->i) : 32))
FOLD_EACH(one_bits, integer(__builtin_popcount((uint32_t)x->i)))

/* Finds the highest bit that differs from the sign bit. */
union numeric wgsl_fold_leading_bit(struct fold *f, const union numeric *x)
{
    union numeric magnitude = integer(x->i < 0 ? ~x->i : x->i);
    return integer(31 - wgsl_fold_leading_zeros(f, &magnitude).i);
}

FOLD_EACH(trailing_bit, x->i ? wgsl_fold_trailing_zeros(f, x) : integer(-1))

union numeric wgsl_fold_extract_bits(struct fold *f, const union numeric *x)
{
    int64_t span = INT64_C(1) << x[2].i;
    int64_t field = x[0].i >> x[1].i & (span - 1);
    return integer(f->scalar == SCALAR_I32 && 2 * field >= span ? field - span : field);
}

union numeric wgsl_fold_insert_bits(struct fold *f, const union numeric *x)
{
    (void)f;
    uint64_t mask = ((UINT64_C(1) << x[3].i) - 1) << x[2].i;
    return integer((int64_t)(((uint64_t)x[0].i & ~mask) | ((uint64_t)x[1].i << x[2].i & mask)));
}

FOLD_GUARD(field, x[0].i + x[1].i > 32, "the offset and the count add up to more than 32 bits")

union numeric wgsl_fold_reverse_bits(struct fold *f, const union numeric *x)
{
    (void)f;
    int64_t reversed = 0;
    for (int bit = 0; bit < 32; bit++)
        reversed = reversed << 1 | (x->i >> bit & 1);
    return integer(reversed);
}
