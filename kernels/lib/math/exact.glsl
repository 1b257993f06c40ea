// Sums and products that keep their rounding errors, after Dekker (1971). None needs a fused fma.

// Returns a + b and its rounding error (Fast2Sum). It needs |a| >= |b|, or a = 0.
precise real_pair real_exact_sum(real a, real b)
{
    real sum = a + b;
    return real_pair(sum, b - (sum - a));
}

// x rounded to half its significant bits. The product of any two such upper or lower halves is
// exact.
real real_upper_half(real x)
{
    const real_word unit = real_word(1) << (REAL(FRACTION_BITS) / 2 + 1);
    return real_from_bits((real_bits(x) + unit / 2) & -unit);
}

// target - a * b, where the two nearly cancel. Nothing may overflow or come near underflow.
precise real real_residual(real target, real a, real b)
{
#ifdef NATIVE_MATH
    return fma(-a, b, target);
#else
    real a_high = real_upper_half(a), a_low = a - a_high;
    real b_high = real_upper_half(b), b_low = b - b_high;
    return target - a_high * b_high - a_high * b_low - a_low * b_high - a_low * b_low;
#endif
}

// factor * (wide.x + wide.y), to about twice a real's precision.
precise real_pair real_wide_product(real factor, real_pair wide)
{
    real product = factor * wide.x;
    return real_pair(product, factor * wide.y - real_residual(product, factor, wide.x));
}
