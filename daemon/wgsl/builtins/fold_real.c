/* Folds the functions of floats that the C library lacks, or has in another form. */
#include <math.h>

#include "wgsl/builtins/fold.h"

double wgsl_degrees(double x)
{
    return x * (180 / M_PI);
}

double wgsl_radians(double x)
{
    return x * (M_PI / 180);
}

double wgsl_fract(double x)
{
    return x - floor(x);
}

double wgsl_inverse_sqrt(double x)
{
    return 1 / sqrt(x);
}

double wgsl_saturate(double x)
{
    return fmin(fmax(x, 0), 1);
}

double wgsl_quantize(double x)
{
    return wgsl_number_from_bits(SCALAR_F16, wgsl_number_bits(SCALAR_F16, real(x))).f;
}

FOLD_EACH(atan2, real(atan2(x[0].f, x[1].f)))
FOLD_EACH(fma, real(fma(x[0].f, x[1].f, x[2].f)))
FOLD_EACH(ldexp, real(ldexp(x[0].f, (int)x[1].i)))
FOLD_EACH(mix, real((1 - x[2].f) * x[0].f + x[2].f * x[1].f))
FOLD_EACH(pow, real(pow(x[0].f, x[1].f)))

union numeric wgsl_fold_smoothstep(struct fold *f, const union numeric *x)
{
    f->overflowed |= x[0].f == x[1].f;
    double t = wgsl_saturate((x[2].f - x[0].f) / (x[1].f - x[0].f));
    return real(t * t * (3 - 2 * t));
}

FOLD_EACH(step, real(x[0].f <= x[1].f))

void wgsl_fold_frexp(struct fold *f)
{
    size_t count = f->types[0]->count;
    for (size_t i = 0; i < count; i++) {
        int exponent;
        f->out[i].f = frexp(f->in[0][i].f, &exponent);
        f->out[count + i].i = exponent;
    }
}

void wgsl_fold_modf(struct fold *f)
{
    size_t count = f->types[0]->count;
    for (size_t i = 0; i < count; i++)
        f->out[i].f = modf(f->in[0][i].f, &f->out[count + i].f);
}
