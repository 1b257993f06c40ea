// The accumulator for the sum of floats, divided by params.divisor if DIVIDES. The state is the
// plain sum, and a second sum that is scaled down so far that 2^32 terms cannot overflow it. The
// second is used if the first is not finite.
#define State Value2

const Value HEADROOM = 8589934592.0; // 2^33

State empty() { return State(0); }
precise State of(Value x, uint index) { return State(x, x * (1 / HEADROOM)); }
precise State merge(State a, State b) { return a + b; }

precise Value value_of(State sums)
{
    bool fits = real_is_finite(sums.x);
    Value sum = fits ? sums.x : sums.y;
#if DIVIDES
    sum = fn_divide(sum, params.divisor);
#endif
    return sum * (fits ? Value(1) : HEADROOM);
}
