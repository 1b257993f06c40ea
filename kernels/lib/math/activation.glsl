// The error function, and the activation functions of neural networks. Each computes the side of
// its curve that is near 0, from an exponential that cannot overflow, and gets the other side by
// symmetry.

// erfc(t) for t >= 0. The result for NaN is unspecified.
precise real real_erfc(real t)
{
    t = min(t, real(32));
    real inverse = real_reciprocal(t + REAL(ERFC_CENTRE));
    real u = fma(inverse, -2.0 * REAL(ERFC_CENTRE), real(1));
    return real_quick_exp(-t * t) * inverse * erfc_polynomial(u);
}

precise real fn_erf(real x)
{
    real near = x * erf_polynomial(x * x);
    real far = 1.0 - real_erfc(abs(x));
    return real_copy_sign(abs(x) >= 1.0 ? far : near, x);
}

// 1 / (1 + e^-x), given e^-|x|.
precise real real_logistic(real x, real decay)
{
    real small = decay * real_reciprocal(1.0 + decay);
    return x > 0.0 ? 1.0 - small : small;
}

// x * share, for a share that reaches 0 long before x reaches -infinity. Clamping x avoids the NaN
// of -infinity * 0.
precise real real_gate(real x, real share)
{
    return real_keep_nan(x, x < -1024.0 ? real(-1024) : x) * share;
}

real fn_sigmoid(real x) { return real_logistic(x, fn_exp(-abs(x))); }
real fn_silu(real x) { return real_gate(x, fn_sigmoid(x)); }

precise real fn_gelu(real x)
{
    real small = 0.5 * real_erfc(abs(x) * REAL(SQRT_HALF));
    return real_gate(x, x > 0.0 ? 1.0 - small : small);
}

// (1 + tanh(u)) / 2 is the logistic function of 2 u.
precise real fn_gelu_tanh(real x)
{
    real t = min(abs(x), real(32));
    real decay = real_quick_exp(-t * fma(t * t, REAL(GELU_CUBIC), REAL(GELU_LINEAR)));
    return real_gate(x, real_logistic(x, decay));
}
