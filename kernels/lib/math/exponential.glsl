// Exponentials and hyperbolic functions. Each writes e^x as 2^k * (1 + p), with p small.

// e^r - 1, for |r| up to log(2) / 2.
precise real real_small_expm1(real r) { return fma(r * r, exp_polynomial(r), r); }

// Returns p and k, for |x| up to EXP_LIMIT. Beyond that limit e^x is 0 or infinite.
precise real real_exp_parts(real x, out int k)
{
    real steps = real_nearest(x, REAL(LOG2_E), k);
    return real_small_expm1(fma(steps, -REAL(LN2_LOW), x - steps * REAL(LN2_HIGH)));
}

precise real fn_exp(real x)
{
    int k;
    real p = real_exp_parts(real_limit(x, REAL(EXP_LIMIT)), k);
    return real_scale(1.0 + p, k);
}

precise real fn_exp2(real x)
{
    int k;
    real limited = real_limit(x, REAL(EXP_LIMIT) * REAL(LOG2_E));
    real p = real_small_expm1((limited - real_nearest(limited, real(1), k)) * REAL(LN2));
    return real_scale(1.0 + p, k);
}

precise real fn_expm1(real x)
{
    int k;
    real p = real_exp_parts(real_limit(x, x < 0.0 ? real(40) : REAL(EXP_LIMIT)), k);
    return real_copy_sign(real_scale(p + (1.0 - REAL_TWO_TO(-min(k, 64))), k), x);
}

// (e^|x| + sign * e^-|x|) / 2, summed so that nothing cancels near 0 or overflows early.
precise real real_hyperbolic(real x, real sign)
{
    int k;
    real p = real_exp_parts(real_limit(abs(x), REAL(EXP_LIMIT)), k);
    real weight = sign * REAL_TWO_TO(-min(2 * k, 64));
    return real_scale((1.0 + weight) + fma(-weight, p * real_reciprocal(1.0 + p), p), k - 1);
}

real fn_sinh(real x) { return real_copy_sign(real_hyperbolic(x, real(-1)), x); }
real fn_cosh(real x) { return real_hyperbolic(x, real(1)); }

precise real fn_tanh(real x)
{
    int k;
    real p = real_exp_parts(abs(x) > 20.0 ? real(40) : 2.0 * abs(x), k);
    real grown = fma(p, REAL_TWO_TO(k), REAL_TWO_TO(k) - 1.0); // e^2|x| - 1
    real inverse = real_reciprocal(grown + 2.0);
    // The first expression cannot exceed 1, and the second does not cancel near 0.
    return real_copy_sign(grown > 2.0 ? fma(inverse, real(-2), real(1)) : grown * inverse, x);
}
