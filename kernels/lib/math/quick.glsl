// Quicker versions of some functions, for results that will be rounded to f16 or bf16. They use the
// device's own exp2, log2 and reciprocal directly, and so have about 17 correct bits instead of 23.
// Their special values, and where they overflow, are those of the usual versions.

// Where tail_polynomial() ends.
const float TAIL_END = 14.5;
const float ERF_SLOPE = 1.12837917; // At 0: 2 / sqrt(pi).

float quick_exp(float x) { return real_quick_exp(x); }
float quick_exp2(float x) { return exp2(x); }

precise float quick_sigmoid(float x) { return real_reciprocal(1.0 + quick_exp(-x)); }

// As real_gate. If max() drops a NaN, the share is still NaN.
precise float quick_gate(float x, float share) { return max(x, -1024.0) * share; }

float quick_silu(float x) { return quick_gate(x, quick_sigmoid(x)); }

precise float quick_gelu_tanh(float x)
{
    float exponent = x * fma(x * x, -F32_GELU_CUBIC * F32_LOG2_E, -F32_GELU_LINEAR * F32_LOG2_E);
    return quick_gate(x, real_reciprocal(1.0 + exp2(exponent)));
}

// relu(x), less |x| times the normal distribution's tail beyond |x|.
precise float quick_gelu(float x)
{
    float t = min(abs(x), TAIL_END);
    float tail = exp2(fma(t, tail_polynomial(t), -1.0));
    return real_copy_sign(fma(-t, tail, real_keep_nan(x, x < 0.0 ? 0.0 : x)), x);
}

// Near 0 the exponential's error would show, so two terms of the series are used.
precise float quick_tanh(float x)
{
    float far = fma(real_reciprocal(1.0 + exp2(abs(x) * (2.0 * F32_LOG2_E))), -2.0, 1.0);
    float near = x * fma(x * x, -1.0 / 3.0, 1.0);
    return abs(x) < 0.0625 ? near : real_copy_sign(far, x);
}

precise float quick_erf(float x)
{
    float t = min(abs(x) * (2.0 * F32_SQRT_HALF), TAIL_END);
    float far = real_copy_sign(1.0 - exp2(t * tail_polynomial(t)), x);
    float near = x * fma(x * x, fma(x * x, ERF_SLOPE / 10.0, -ERF_SLOPE / 3.0), ERF_SLOPE);
    return abs(x) >= 0.125 ? far : near;
}

#ifdef NATIVE_MATH
// The device's functions may flush a subnormal argument, so that is first multiplied by 2^24.
bool quick_scales(float x) { return abs(x) < real_unit(0.0); }
precise float quick_scaled(float x) { return x * (quick_scales(x) ? 16777216.0 : 1.0); }

precise float quick_rsqrt(float x)
{
    return inversesqrt(quick_scaled(x)) * (quick_scales(x) ? 4096.0 : 1.0);
}

// The device's logarithm has only an absolute bound near 1, so a series is used there.
precise float quick_log(float x)
{
    float f = x - 1.0;
    float near = f * fma(f, fma(f, fma(f, -0.25, 1.0 / 3.0), -0.5), 1.0);
    float far = fma(log2(quick_scaled(x)), F32_LN2, quick_scales(x) ? -24.0 * F32_LN2 : 0.0);
    return abs(f) < 0.0625 ? near : far;
}
#else
float quick_rsqrt(float x) { return fn_rsqrt(x); }
float quick_log(float x) { return fn_log(x); }
#endif
