// Quotients, roots and remainders of reals. A driver's quotient or root may be off by several units
// in the last place, so each is corrected by its residual, which makes 6 / 3 and sqrt(49) exact.

precise real fn_divide(real a, real b)
{
    // Both are scaled to bring b near 1, where its reciprocal is sure to be accurate.
    real_word exponent = real_bits(b) & real_bits(REAL_INFINITY);
    real_word opposite = real_bits(REAL_TWO_TO(REAL(BIAS) - 1)) - exponent;
    real scale = real_from_bits(max(opposite, real_bits(REAL_TWO_TO(1 - REAL(BIAS)))));
    real dividend = real_times_power(a, scale), divisor = real_times_power(b, scale);

    real inverse = real_reciprocal(divisor);
    real quotient = dividend * inverse;
    real correction = real_residual(dividend, divisor, quotient) * inverse;
    // The residual means nothing if a part of it underflowed, or if it is not finite.
    real smallest = REAL_TWO_TO(REAL(FRACTION_BITS) + 8 - REAL(BIAS));
    return abs(quotient) > abs(correction) + smallest ? quotient + correction : quotient;
}

real fn_reciprocal(real x) { return fn_divide(real(1), x); }

precise real fn_sqrt(real x)
{
    // Scaled away from both ends of the range, where the residual would not fit.
    int shift = x < 1.0 ? REAL(FRACTION_BITS) : -REAL(FRACTION_BITS);
    real square = real_times_power(x, REAL_TWO_TO(2 * shift));
    real inverse = real_inverse_root(square);
    real root = square * inverse;
    root = fma(real_residual(square, root, root), 0.5 * inverse, root) * REAL_TWO_TO(-shift);

    return real_is_positive(x) ? root : real_nan_if(real_is_negative(x), x);
}

real fn_rsqrt(real x) { return fn_divide(real(1), fn_sqrt(x)); }

// The longer side is brought near 1, so a square underflows only if it is too small to matter.
precise real fn_hypot(real a, real b)
{
    real unit = max(real_unit(a), real_unit(b));
    real x = real_times_power(a, real_unit_inverse(unit));
    real y = real_times_power(b, real_unit_inverse(unit));
    real length = fn_sqrt(x * x + y * y) * unit;
    return real_is_infinite(a) || real_is_infinite(b) ? REAL_INFINITY : length;
}

// The exact remainder of a / b, for finite a >= b > 0, by long division of the significands. Each
// iteration takes as many quotient bits as a real can estimate. The integer products wrap, but
// their difference is smaller than the divisor and so is right.
precise real real_long_remainder(real a, real b)
{
    int a_exponent, b_exponent;
    real_word rest = real_significand(a, a_exponent);
    real_word divisor = real_significand(b, b_exponent);
    real inverse = real_reciprocal(real(divisor));
    int left = a_exponent - b_exponent;
    do {
        int width = min(left, REAL(FRACTION_BITS) - 5);
        real digit = fn_round(real(rest) * REAL_TWO_TO(width) * inverse);
        rest = (rest << width) - real_word(digit) * divisor;
        left -= width;
    } while (left > 0);
    return real_scale(real(rest < 0 ? rest + divisor : rest), b_exponent);
}

// C's fmod: the remainder that has the sign of a.
real real_fmod(real a, real b)
{
    real rest = a;
    if (!real_is_finite(a) || real_is_nan(b) || b == 0.0)
        rest = REAL_NAN;
    else if (abs(a) >= abs(b))
        rest = real_copy_sign(real_long_remainder(abs(a), abs(b)), a);
    return rest;
}

// Whether the division that left this fmod was negative and inexact, so that truncation rounded it
// up.
bool real_rounded_up(real rest, real b)
{
    return abs(rest) > 0.0 && real_has_sign(rest) != real_has_sign(b);
}

precise real fn_remainder(real a, real b)
{
    real rest = real_fmod(a, b);
    return real_copy_sign(real_rounded_up(rest, b) ? rest + b : rest, b);
}

precise real fn_floor_divide(real a, real b)
{
    real rest = b == 0.0 ? real(0) : real_fmod(a, b);
    real quotient = fn_divide(a - rest, b) - real(real_rounded_up(rest, b));
    // The quotient is a whole number apart from rounding errors, so take the nearest.
    real whole = fn_floor(quotient);
    whole += real(quotient - whole > 0.5);
    return real_negate_if(real_has_sign(a) != real_has_sign(b), fn_abs(whole));
}
