// The logarithm of the sum of exponentials. The state is the greatest element, and the sum of the
// exponentials of each element less that, none of which can overflow.
#define State Value2

State empty() { return State(params.worst, 0); }
State of(Value x, uint index) { return State(x, 1); }

precise State merge(State a, State b)
{
    // Equal infinities have no difference.
    Value weight = real_quick_exp(a.x == b.x ? Value(0) : -abs(a.x - b.x));
    Value2 sums = a.x > b.x ? Value2(a.y, b.y) : Value2(b.y, a.y);
    return State(fn_max(a.x, b.x), fma(sums.y, weight, sums.x));
}

precise Value value_of(State state) { return state.x + fn_log(state.y); }
