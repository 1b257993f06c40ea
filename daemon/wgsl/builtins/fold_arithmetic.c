/* Folds arithmetic, comparisons and conversions, for integers and floats alike. */
#include <math.h>

#include "wgsl/builtins/fold.h"

enum { MAX_SUBGROUP_SIZE = 128, QUAD_SIZE = 4 };

/* Concrete integers wrap around, but overflow in an abstract integer is an error. */
static union numeric wrapped(struct fold *f, int64_t result, bool overflowed)
{
    f->overflowed |= overflowed && f->scalar == SCALAR_ABSTRACT_INT;
    return integer(result);
}

union numeric wgsl_fold_add(struct fold *f, const union numeric *x)
{
    if (is_float(f->scalar))
        return real(x[0].f + x[1].f);
    int64_t sum;
    bool overflowed = __builtin_add_overflow(x[0].i, x[1].i, &sum);
    return wrapped(f, sum, overflowed);
}

union numeric wgsl_fold_subtract(struct fold *f, const union numeric *x)
{
    if (is_float(f->scalar))
        return real(x[0].f - x[1].f);
    int64_t difference;
    bool overflowed = __builtin_sub_overflow(x[0].i, x[1].i, &difference);
    return wrapped(f, difference, overflowed);
}

union numeric wgsl_fold_multiply(struct fold *f, const union numeric *x)
{
    if (is_float(f->scalar))
        return real(x[0].f * x[1].f);
    int64_t product;
    bool overflowed = __builtin_mul_overflow(x[0].i, x[1].i, &product);
    return wrapped(f, product, overflowed);
}

static bool quotient_overflows(struct fold *f, const union numeric *x)
{
    f->overflowed |= x[1].i == -1 && x[0].i == (f->scalar == SCALAR_I32 ? INT32_MIN : INT64_MIN);
    return f->overflowed;
}

union numeric wgsl_fold_divide(struct fold *f, const union numeric *x)
{
    if (is_float(f->scalar))
        return real(x[0].f / x[1].f);
    return integer(quotient_overflows(f, x) ? 0 : x[0].i / x[1].i);
}

union numeric wgsl_fold_remainder(struct fold *f, const union numeric *x)
{
    if (is_float(f->scalar))
        return real(fmod(x[0].f, x[1].f));
    return integer(quotient_overflows(f, x) ? 0 : x[0].i % x[1].i);
}

union numeric wgsl_fold_negate(struct fold *f, const union numeric *x)
{
    if (is_float(f->scalar))
        return real(-x->f);
    return wgsl_fold_subtract(f, (union numeric[]){integer(0), *x});
}

union numeric wgsl_fold_abs(struct fold *f, const union numeric *x)
{
    if (is_float(f->scalar))
        return real(fabs(x->f));
    return x->i < 0 ? wgsl_fold_negate(f, x) : *x;
}

/* -1, 0 or 1. No value is a NaN. */
static int compare(const struct fold *f, union numeric a, union numeric b)
{
    return is_float(f->scalar) ? (a.f > b.f) - (a.f < b.f) : (a.i > b.i) - (a.i < b.i);
}

union numeric wgsl_fold_sign(struct fold *f, const union numeric *x)
{
    int sign = compare(f, *x, integer(0));
    return is_float(f->scalar) ? real(sign) : integer(sign);
}

FOLD_EACH(equal, integer(compare(f, x[0], x[1]) == 0))
FOLD_EACH(unequal, integer(compare(f, x[0], x[1]) != 0))
FOLD_EACH(less, integer(compare(f, x[0], x[1]) < 0))
FOLD_EACH(at_most, integer(compare(f, x[0], x[1]) <= 0))
FOLD_EACH(greater, integer(compare(f, x[0], x[1]) > 0))
FOLD_EACH(at_least, integer(compare(f, x[0], x[1]) >= 0))
FOLD_EACH(min, x[compare(f, x[1], x[0]) < 0])
FOLD_EACH(max, x[compare(f, x[1], x[0]) > 0])
FOLD_EACH(clamp, wgsl_fold_min(f, (union numeric[]){wgsl_fold_max(f, x), x[2]}))
FOLD_EACH(select, x[x[2].i])

union numeric wgsl_fold_convert(struct fold *f, const union numeric *x)
{
    enum scalar to = f->result->scalar;
    if (to == SCALAR_BOOL)
        return integer(compare(f, *x, integer(0)) != 0);
    if (!is_float(f->scalar))
        return is_float(to) ? real((double)x->i) : *x;
    if (is_float(to))
        return *x;

    double least = to == SCALAR_I32 ? INT32_MIN : 0;
    double most = to == SCALAR_I32 ? INT32_MAX : UINT32_MAX;
    if (f->scalar == SCALAR_F32)
        most = nextafterf((float)most, 0);
    return integer((int64_t)fmin(fmax(x->f, least), most));
}

FOLD_GUARD(divisor, x->i == 0, "this divides by zero")
FOLD_GUARD(bounds, compare(f, x[0], x[1]) > 0, "the low bound is above the high one")
FOLD_GUARD(lane, x->i < 0 || x->i >= MAX_SUBGROUP_SIZE, "the invocation must be from 0 to 127")
FOLD_GUARD(quad_lane, x->i < 0 || x->i >= QUAD_SIZE, "the invocation must be from 0 to 3")
