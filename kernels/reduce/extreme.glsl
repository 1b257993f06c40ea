// The accumulator for max (with GREATEST) and min. The result is NaN if any element is.
#define State Value

State empty() { return params.identity; }
State of(Value x, uint index) { return x; }
State merge(State a, State b) { return GREATEST != 0 ? fn_max(a, b) : fn_min(a, b); }
Value value_of(State extreme) { return extreme; }
