// The inverse hyperbolic functions. Each is log1p of an expression in which nothing cancels.

// log(1 + excess), where 1 + excess is x + sqrt(x^2 +- 1). For a large x, whose square may have
// overflowed, that sum is 2 x.
precise real real_log_of_sum_with_root(real x, real excess)
{
    bool large = x > REAL_TWO_TO(REAL(FRACTION_BITS) + 1);
    return fn_log1p(large ? x : excess) + (large ? REAL(LN2) : real(0));
}

precise real fn_asinh(real x)
{
    real t = abs(x), square = t * t;
    real excess = t + square * real_reciprocal(1.0 + fn_sqrt(1.0 + square));
    return real_copy_sign(real_log_of_sum_with_root(t, excess), x);
}

precise real fn_acosh(real x)
{
    real excess = (x - 1.0) + fn_sqrt((x - 1.0) * (x + 1.0));
    return real_nan_if(x < 1.0, real_log_of_sum_with_root(x, excess));
}

precise real fn_atanh(real x)
{
    real t = abs(x);
    real twice = fn_log1p(2.0 * t * real_reciprocal(1.0 - t));
    return real_nan_if(t > 1.0, real_copy_sign(0.5 * twice, x));
}
