// The logarithm of the sum of exponentials. The state is the greatest element, and the sum of the
// exponentials of each other element less that, none of which can overflow. The greatest one's own
// term, which is 1, is left to log1p, since adding it would round small terms away.
#define State Value2

State empty() { return State(params.worst, 0); }
State of(Value x, uint index) { return State(x, 0); }

precise State merge(State a, State b)
{
    // Equal infinities have no difference.
    Value weight = real_quick_exp(a.x == b.x ? Value(0) : -abs(a.x - b.x));
    Value2 sums = a.x > b.x ? Value2(a.y, b.y) : Value2(b.y, a.y);
    return State(fn_max(a.x, b.x), fma(sums.y + 1, weight, sums.x));
}

precise Value value_of(State state) { return state.x + fn_log1p(state.y); }
