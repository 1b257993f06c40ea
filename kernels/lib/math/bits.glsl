// Takes a real apart and puts it together, by its bits, which no optimiser second-guesses.

real_word real_magnitude_bits(real x) { return real_bits(x) & ~REAL_SIGN_BIT; }
bool real_is_nan(real x) { return real_magnitude_bits(x) > real_bits(REAL_INFINITY); }
bool real_is_infinite(real x) { return real_magnitude_bits(x) == real_bits(REAL_INFINITY); }
bool real_is_finite(real x) { return real_magnitude_bits(x) < real_bits(REAL_INFINITY); }
bool real_is_zero(real x) { return real_magnitude_bits(x) == 0; }
bool real_has_sign(real x) { return real_bits(x) < 0; }
real real_nan_if(bool condition, real x) { return condition ? REAL_NAN : x; }

// Above 0 and finite. Unlike x > 0, it holds of a subnormal on every device.
bool real_is_positive(real x) { return real_bits(x) > 0 && real_bits(x) < real_bits(REAL_INFINITY); }

// Finite or not, and never -0.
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

// x * 2^n, for an n up to twice as large, so that the result may overflow or be subnormal.
precise real real_scale(real x, int n)
{
    return x * REAL_TWO_TO(n >> 1) * REAL_TWO_TO(n - (n >> 1));
}

// The power of two at or below |x|, brought within the range where it and its inverse are normal.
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

// x * power, for a power of two. A subnormal x counts, even on a device that takes it for 0.
precise real real_times_power(real x, real power)
{
#ifndef SUBNORMALS
    // Under this exponent, and less its leading 1, a subnormal's bits are 2^FRACTION_BITS as large.
    real leading = REAL_TWO_TO(REAL(FRACTION_BITS) + 1 - REAL(BIAS));
    real enlarged = real_from_bits(real_magnitude_bits(x) | real_bits(leading)) - leading;
    bool subnormal = real_is_below_normal(x);
    x = subnormal ? real_copy_sign(enlarged, x) : x;
    power *= REAL_TWO_TO(subnormal ? -REAL(FRACTION_BITS) : 0);
#endif
    return x * power;
}

// Splits a positive finite x into the result, in [low, 2 * low), times 2^exponent.
precise real real_split(real x, real low, out int exponent)
{
    bool subnormal = real_is_below_normal(x);
    real_word bits = real_bits(subnormal ? real_times_power(x, REAL_TWO_TO(REAL(FRACTION_BITS))) : x);
    real_word steps = (bits - real_bits(low)) >> REAL(FRACTION_BITS);
    exponent = int(steps) - (subnormal ? REAL(FRACTION_BITS) : 0);
    return real_from_bits(bits - (steps << REAL(FRACTION_BITS)));
}

// Splits a positive finite x into the result, a whole number of full width, times 2^exponent.
real_word real_significand(real x, out int exponent)
{
    const real_word leading = real_word(1) << REAL(FRACTION_BITS);
    real whole = real_split(x, real(leading), exponent);
    return real_bits(whole) & (leading - 1) | leading;
}

// The whole number nearest to x * factor, which must be small, as a real and as `count`. Adding a
// large number pushes the fraction out, and is quicker on a GPU than rounding and converting.
precise real real_nearest(real x, real factor, out int count)
{
    const real shifter = real(real_word(3) << (REAL(FRACTION_BITS) - 1));
    real shifted = fma(x, factor, shifter);
    count = int(real_bits(shifted) - real_bits(shifter));
    return shifted - shifter;
}
