// The GREATEST value or else the least; NaN if there is one.
#define State Value

State empty() { return params.worst; }
State of(Value x, uint index) { return x; }
State merge(State a, State b) { return GREATEST != 0 ? fn_max(a, b) : fn_min(a, b); }
Value value_of(State extreme) { return extreme; }
