// What the accumulators of var and std keep: (count, mean, sum of squared deviations, unit). These
// merge by the formula of Chan, Golub and LeVeque (1979), which adds only non-negative terms.
//
// Deviations are divided by the unit, a power of two near the largest so far, so that no square
// overflows or underflows. Elements arrive divided by PRESCALE, which keeps the difference of any
// two of them finite.
#define Moments Value4

Moments no_moments() { return Moments(0, 0, 0, real_unit(Value(0))); }
Moments moments_of(Value x) { return Moments(1, x, 0, real_unit(Value(0))); }

// Takes the mean first, and then the deviations from it.
#ifdef RUN
Moments moments_of_run(Value x[RUN], bool exists[RUN])
{
    Value count = Value(0), mean = Value(0), largest = Value(0), sum = Value(0);
    [[unroll]] for (uint i = 0; i < RUN; i++)
        count += Value(exists[i]);
    Value share = real_reciprocal(max(count, Value(1)));
    [[unroll]] for (uint i = 0; i < RUN; i++)
        mean = fma(x[i], exists[i] ? share : Value(0), mean);
    [[unroll]] for (uint i = 0; i < RUN; i++) {
        x[i] = exists[i] ? fn_subtract(x[i], mean) : Value(0);
        largest = max(largest, abs(x[i]));
    }
    Value unit = real_unit(largest);
    [[unroll]] for (uint i = 0; i < RUN; i++) {
        Value ratio = fn_multiply(x[i], real_unit_inverse(unit));
        sum = fma(ratio, ratio, sum);
    }
    return Moments(count, mean, sum, unit);
}
#endif

precise Moments merge_moments(Moments a, Moments b)
{
    Value count = a.x + b.x;
    Value gap = b.y - a.y;
    Value share = b.x * real_reciprocal(max(count, Value(1)));

    Value unit = max(max(a.w, b.w), real_unit(gap));
    Value3 ratios = Value3(a.w, b.w, gap) * real_unit_inverse(unit);
    Value3 squares = ratios * ratios;
    Value sum = fma(a.x * share, squares.z, fma(a.z, squares.x, b.z * squares.y));
    return Moments(count, fma(gap, share, a.y), sum, unit);
}

// With ROOT, this gives the standard deviation.
precise Value variance_of(Moments state, Value divisor)
{
    Value variance = fn_divide(state.z, divisor) * (PRESCALE * PRESCALE);
    Value value = (ROOT != 0 ? fn_sqrt(variance) : variance * state.w) * state.w;
    // An infinite element makes the mean infinite or NaN, and its own deviation is NaN.
    return real_nan_if(!real_is_finite(state.y), value);
}
