// The circular functions and their inverses.

// As real_reduce_angle, for an angle of any size: Payne and Hanek's method, in integers.
precise real real_reduce_large_angle(real angle, out int quadrant)
{
    int exponent;
    real_word significand = real_significand(angle, exponent);
    // A driver may evaluate this branch for a small angle too, so keep the table index in range.
    uint64_t turns = real_turns(significand, max(exponent, -64));
    quadrant = int((turns + (1ul << 61)) >> 62);
    real rest = real(int64_t(turns << 2)) * (REAL(PI) * REAL_TWO_TO(-65));
    return real_is_finite(angle) ? rest : REAL_NAN;
}

// Writes an angle that is not negative as quadrant * pi / 2 + the result, within about pi / 4 of 0.
precise real real_reduce_angle(real angle, out int quadrant)
{
    // Cody and Waite's method: the first two products are exact for 16 bits of quadrants.
    real steps = real_nearest(angle, REAL(TWO_OVER_PI), quadrant);
    real rest = angle - steps * REAL(HALF_PI_HIGH) - steps * REAL(HALF_PI_MIDDLE);
    rest = fma(steps, -REAL(HALF_PI_LOW), rest);
    // Very near a multiple of pi / 2, the last product's error would be much of what is left.
    [[dont_flatten]] if (angle > 102400.0 || abs(rest) < steps * abs(REAL(HALF_PI_LOW) / 8.0))
        rest = real_reduce_large_angle(angle, quadrant);
    return rest;
}

// The sine of quadrant * pi / 2 + r.
precise real real_quadrant_sine(int quadrant, real r)
{
    real square = r * r;
    real sine = fma(r * square, sin_polynomial(square), r);
    real cosine = fma(square, cos_polynomial(square), real(1));
    return real_negate_if((quadrant & 2) != 0, (quadrant & 1) != 0 ? cosine : sine);
}

real fn_sin(real x)
{
    int quadrant;
    real r = real_reduce_angle(abs(x), quadrant);
    return real_negate_if(real_has_sign(x), real_quadrant_sine(quadrant, r));
}

real fn_cos(real x)
{
    int quadrant;
    real r = real_reduce_angle(abs(x), quadrant);
    return real_quadrant_sine(quadrant + 1, r);
}

precise real fn_tan(real x)
{
    int quadrant;
    real r = real_reduce_angle(abs(x), quadrant);
    real secant = real_reciprocal(real_quadrant_sine(quadrant + 1, r));
    return real_negate_if(real_has_sign(x), real_quadrant_sine(quadrant, r) * secant);
}

// atan(t), for t from 0 to 1.
precise real real_unit_atan(real t)
{
    bool far = t > REAL(TAN_EIGHTH_PI);
    real turned = (t - 1.0) * real_reciprocal(t + 1.0); // the tangent of an angle pi / 4 less
    real r = far ? turned : t;
    return fma(r * (r * r), atan_polynomial(r * r), r) + (far ? 0.25 * REAL(PI) : real(0));
}

precise real fn_atan2(real y, real x)
{
    bool steep = abs(y) > abs(x);
    real ratio = fn_divide(abs(steep ? x : y), abs(steep ? y : x));
    // Two zeros, or two infinities, have no quotient.
    real angle = real_unit_atan(abs(x) == abs(y) ? real(x != 0.0) : ratio);
    real axis = steep ? 0.5 * REAL(PI) : real_has_sign(x) ? REAL(PI) : real(0);
    return real_copy_sign(axis + real_negate_if(steep != real_has_sign(x), angle), y);
}

// sqrt(1 - x^2), without cancelling near 1.
precise real real_other_side(real x) { return fn_sqrt((1.0 - x) * (1.0 + x)); }

real fn_atan(real x) { return fn_atan2(x, real(1)); }
real fn_asin(real x) { return fn_atan2(x, real_other_side(x)); }
real fn_acos(real x) { return fn_atan2(real_other_side(x), x); }
