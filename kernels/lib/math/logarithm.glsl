// Logarithms. Each writes x as 2^e * (1 + f), with f small, and 1 + f as (1 + s) / (1 - s).

// Returns log(1 + f), for a positive finite x.
precise real real_log_parts(real x, out int e)
{
    real f = real_split(x, REAL(SQRT_HALF), e) - 1.0;
    real s = f * real_reciprocal(2.0 + f), square = s * s;
    // 2 s = f - s f, and f is exact, so the error of s reaches only the lesser term.
    return fma(s, fma(square, log_polynomial(square), -f), f);
}

// log(x) with about six bits more than a real has, for a positive finite x.
precise real_pair real_wide_log(real x)
{
    int e;
    real f = real_split(x, REAL(SQRT_HALF), e) - 1.0;
    real_pair divisor = real_exact_sum(real(2), f);
    real inverse = real_reciprocal(divisor.x);
    real s = f * inverse, square = s * s;
    real s_error = (real_residual(f, divisor.x, s) - s * divisor.y) * inverse;

    real tail = fma(s * square, log_polynomial(square), 2.0 * fma(s_error, square, s_error));
    real_pair head = real_exact_sum(real(e) * REAL(LN2_HIGH), 2.0 * s);
    return real_exact_sum(head.x, head.y + fma(real(e), REAL(LN2_LOW), tail));
}

// Returns `usual` if x is positive and finite, and otherwise the special value that every logarithm
// has at x.
real real_log_or_special(real x, real usual)
{
    real special = real_is_zero(x) ? fn_negate(REAL_INFINITY) : real_nan_if(real_has_sign(x), x);
    return real_is_positive(x) ? usual : special;
}

precise real fn_log(real x)
{
    int e;
    real small = real_log_parts(x, e);
    return real_log_or_special(x, fma(real(e), REAL(LN2), small));
}

precise real fn_log2(real x)
{
    int e;
    real small = real_log_parts(x, e);
    return real_log_or_special(x, fma(small, REAL(LOG2_E), real(e)));
}

// The extra bits make a power of ten come out whole.
precise real fn_log10(real x)
{
    real_pair natural = real_wide_log(x);
    real_pair product = real_wide_product(REAL(LOG10_E_HIGH), natural);
    return real_log_or_special(x, product.x + fma(natural.x, REAL(LOG10_E_LOW), product.y));
}

precise real fn_log1p(real x)
{
    real sum = 1.0 + x;
    real lost = (x - (sum - 1.0)) * real_reciprocal(min(sum, REAL_TWO_TO(64)));
    return real_copy_sign(real_log_or_special(sum, fn_log(sum) + lost), x);
}

precise real fn_logaddexp(real a, real b)
{
    // Test for equality first, because the difference of equal infinities is NaN.
    real gap = real_bits(a) == real_bits(b) ? real(0) : abs(a - b);
    return fn_max(a, b) + fn_log1p(fn_exp(-gap));
}
