// Classifies, splits and scales floats by their bits, which an optimiser cannot simplify away.

real_word real_magnitude_bits(real x) { return real_bits(x) & ~REAL_SIGN_BIT; }
bool real_is_nan(real x) { return real_magnitude_bits(x) > real_bits(REAL_INFINITY); }
bool real_is_infinite(real x) { return real_magnitude_bits(x) == real_bits(REAL_INFINITY); }
bool real_is_finite(real x) { return real_magnitude_bits(x) < real_bits(REAL_INFINITY); }
bool real_is_zero(real x) { return real_magnitude_bits(x) == 0; }
bool real_has_sign(real x) { return real_bits(x) < 0; }
real real_nan_if(bool condition, real x) { return condition ? REAL_NAN : x; }

// Returns `chosen`, which a comparison chose from x and a bound. Without PRESERVE_NAN a driver may
// turn that choice into min() or max(), so this puts back a NaN that those would drop.
real real_keep_nan(real x, real chosen)
{
#ifdef PRESERVE_NAN
    return chosen;
#else
    return real_is_nan(x) ? x : chosen;
#endif
}

// Whether x is above 0 and finite. Unlike x > 0, this is true of a subnormal on every device.
bool real_is_positive(real x)
{
    return real_bits(x) > 0 && real_bits(x) < real_bits(REAL_INFINITY);
}

// Whether x is below 0. That includes -infinity, but not -0.
bool real_is_negative(real x) { return real_has_sign(x) && !real_is_zero(x); }

bool real_is_below_normal(real x)
{
    return real_magnitude_bits(x) < real_bits(REAL_TWO_TO(1 - REAL(BIAS)));
}

real real_copy_sign(real x, real from)
{
    return real_from_bits(real_magnitude_bits(x) | (real_bits(from) & REAL_SIGN_BIT));
}

real real_negate_if(bool condition, real x)
{
    return real_from_bits(real_bits(x) ^ (condition ? REAL_SIGN_BIT : real_word(0)));
}

// Brings x within [-limit, limit]. Unlike clamp(), it keeps a NaN.
real real_limit(real x, real limit)
{
    real bound = real_copy_sign(limit, x);
    return abs(x) > limit ? bound : x;
}

// x * 2^n in two multiplications, so n may have twice the range of an exponent. The result may
// overflow or be subnormal.
precise real real_scale(real x, int n)
{
    return x * REAL_TWO_TO(n >> 1) * REAL_TWO_TO(n - (n >> 1));
}

// The largest power of two that is at most |x|, clamped so that both it and its inverse are normal
// numbers. Dividing by such a *unit* is exact, and brings x near 1.
real real_unit(real x)
{
    real_word least = real_bits(REAL_TWO_TO(1 - REAL(BIAS)));
    real_word most = real_bits(REAL_TWO_TO(REAL(BIAS) - 1));
    return real_from_bits(clamp(real_bits(x) & real_bits(REAL_INFINITY), least, most));
}

real real_unit_inverse(real unit)
{
    return real_from_bits(real_bits(REAL_TWO_TO(REAL(BIAS))) - real_bits(unit));
}

// x * power, for a power of two. It is right for a subnormal x even on a device that flushes those.
precise real real_times_power(real x, real power)
{
#ifndef SUBNORMALS
    // Giving a subnormal's bits this exponent and subtracting the implicit 1 multiplies it by
    // 2^FRACTION_BITS, without any arithmetic on a subnormal.
    real leading = REAL_TWO_TO(REAL(FRACTION_BITS) + 1 - REAL(BIAS));
    real enlarged = real_from_bits(real_magnitude_bits(x) | real_bits(leading)) - leading;
    bool subnormal = real_is_below_normal(x);
    x = subnormal ? real_copy_sign(enlarged, x) : x;
    power *= REAL_TWO_TO(subnormal ? -REAL(FRACTION_BITS) : 0);
#endif
    return x * power;
}

// Returns m in [low, 2 * low) such that x = m * 2^exponent, for a positive finite x.
precise real real_split(real x, real low, out int exponent)
{
    bool subnormal = real_is_below_normal(x);
    real_word bits =
        real_bits(subnormal ? real_times_power(x, REAL_TWO_TO(REAL(FRACTION_BITS))) : x);
    real_word steps = (bits - real_bits(low)) >> REAL(FRACTION_BITS);
    exponent = int(steps) - (subnormal ? REAL(FRACTION_BITS) : 0);
    return real_from_bits(bits - (steps << REAL(FRACTION_BITS)));
}

// Returns the full-width integer m such that x = m * 2^exponent, for a positive finite x.
real_word real_significand(real x, out int exponent)
{
    const real_word leading = real_word(1) << REAL(FRACTION_BITS);
    real whole = real_split(x, real(leading), exponent);
    return real_bits(whole) & (leading - 1) | leading;
}

// Rounds x * factor, which must be small, to the nearest integer. It is returned as a real and in
// `count`. Adding a large constant shifts the fraction out, which is faster on a GPU than rounding
// and converting.
precise real real_nearest(real x, real factor, out int count)
{
    const real shifter = real(real_word(3) << (REAL(FRACTION_BITS) - 1));
    real shifted = fma(x, factor, shifter);
    count = int(real_bits(shifted) - real_bits(shifter));
    return shifted - shifter;
}
