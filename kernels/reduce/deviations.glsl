// The sum of squared deviations from the mean over params.divisor, or with ROOT the root of that, by
// the update of Chan, Golub and LeVeque (1979), which adds only terms that are not negative.
//
// The state is the count, the mean, that sum, and the unit that the deviations in it are measured
// in. The unit is a power of two near the largest so far, so no square overflows or underflows.
// Elements arrive divided by PRESCALE, which keeps the difference of any two of them finite.
#define State Value4

State empty() { return State(0, 0, 0, real_unit(Value(0))); }
State of(Value x, uint index) { return State(1, x, 0, real_unit(Value(0))); }

precise State merge(State a, State b)
{
    Value count = a.x + b.x;
    Value gap = b.y - a.y;
    Value share = b.x * real_reciprocal(max(count, Value(1)));

    Value unit = max(max(a.w, b.w), real_unit(gap));
    Value3 ratios = Value3(a.w, b.w, gap) * real_unit_inverse(unit);
    Value3 squares = ratios * ratios;
    Value sum = fma(a.x * share, squares.z, fma(a.z, squares.x, b.z * squares.y));
    return State(count, fma(gap, share, a.y), sum, unit);
}

precise Value value_of(State state)
{
    Value variance = fn_divide(state.z, params.divisor) * (PRESCALE * PRESCALE);
    Value value = (ROOT != 0 ? fn_sqrt(variance) : variance * state.w) * state.w;
    // An infinite element leaves the mean so, or NaN, and its own deviation is NaN.
    return real_nan_if(!real_is_finite(state.y), value);
}
