/* Works out logic, and the functions of an integer's bits. */
#include "wgsl/builtins/fold.h"

union number wgsl_fold_not(struct fold *f, const union number *x)
{
    (void)f;
    return integer(!x->i);
}

union number wgsl_fold_complement(struct fold *f, const union number *x)
{
    (void)f;
    return integer(~x->i);
}

union number wgsl_fold_and(struct fold *f, const union number *x)
{
    (void)f;
    return integer(x[0].i & x[1].i);
}

union number wgsl_fold_or(struct fold *f, const union number *x)
{
    (void)f;
    return integer(x[0].i | x[1].i);
}

union number wgsl_fold_xor(struct fold *f, const union number *x)
{
    (void)f;
    return integer(x[0].i ^ x[1].i);
}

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

/* Unlike other arithmetic, it may not wrap in any type. */
union number wgsl_fold_shift_left(struct fold *f, const union number *x)
{
    if (x[1].i >= 64) {
        f->overflowed |= x[0].i != 0;
        return integer(0);
    }
    union number result = integer((int64_t)((uint64_t)x[0].i << x[1].i));
    f->overflowed |= result.i >> x[1].i != x[0].i || !wgsl_number_fits(f->scalar, &result);
    return result;
}

union number wgsl_fold_shift_right(struct fold *f, const union number *x)
{
    (void)f;
    return integer(x[0].i >> (x[1].i < 64 ? x[1].i : 63));
}

const char *wgsl_guard_shift(const struct fold *f, const union number *x)
{
    return x->i >= 32 && !is_abstract(f->scalar) ? "a shift must be by less than 32 bits" : NULL;
}

union number wgsl_fold_leading_zeros(struct fold *f, const union number *x)
{
    (void)f;
    return integer(x->i ? __builtin_clz((uint32_t)x->i) : 32);
}

union number wgsl_fold_trailing_zeros(struct fold *f, const union number *x)
{
    (void)f;
    return integer(x->i ? __builtin_ctz((uint32_t)x->i) : 32);
}

union number wgsl_fold_one_bits(struct fold *f, const union number *x)
{
    (void)f;
    return integer(__builtin_popcount((uint32_t)x->i));
}

/* The first that differs from the sign. */
union number wgsl_fold_leading_bit(struct fold *f, const union number *x)
{
    union number magnitude = integer(x->i < 0 ? ~x->i : x->i);
    return integer(31 - wgsl_fold_leading_zeros(f, &magnitude).i);
}

union number wgsl_fold_trailing_bit(struct fold *f, const union number *x)
{
    return x->i ? wgsl_fold_trailing_zeros(f, x) : integer(-1);
}

union number wgsl_fold_extract_bits(struct fold *f, const union number *x)
{
    int64_t span = INT64_C(1) << x[2].i;
    int64_t field = x[0].i >> x[1].i & (span - 1);
    return integer(f->scalar == SCALAR_I32 && 2 * field >= span ? field - span : field);
}

union number wgsl_fold_insert_bits(struct fold *f, const union number *x)
{
    (void)f;
    uint64_t mask = ((UINT64_C(1) << x[3].i) - 1) << x[2].i;
    return integer((int64_t)(((uint64_t)x[0].i & ~mask) | ((uint64_t)x[1].i << x[2].i & mask)));
}

const char *wgsl_guard_field(const struct fold *f, const union number *x)
{
    (void)f;
    return x[0].i + x[1].i > 32 ? "the offset and the count add up to more than 32 bits" : NULL;
}

union number wgsl_fold_reverse_bits(struct fold *f, const union number *x)
{
    (void)f;
    int64_t reversed = 0;
    for (int bit = 0; bit < 32; bit++)
        reversed = reversed << 1 | (x->i >> bit & 1);
    return integer(reversed);
}
