// The sum of squared deviations from the mean, by the update of Chan, Golub and LeVeque (1979), which
// adds only terms that are not negative. The state is the count, the mean and that sum.
#define State Value3

State empty() { return State(0); }
State of(Value x, uint index) { return State(1, x, 0); }

precise State merge(State a, State b)
{
    Value count = a.x + b.x;
    Value gap = b.y - a.y;
    Value shift = gap * (b.x * real_reciprocal(max(count, Value(1))));
    return State(count, a.y + shift, fma(gap * a.x, shift, a.z + b.z));
}

// An infinite element leaves the mean so, or NaN, and its own deviation is NaN.
precise Value value_of(State state) { return real_is_finite(state.y) ? state.z : state.y - state.y; }
