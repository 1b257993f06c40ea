// The accumulator for argmax (with GREATEST) and argmin. It keeps the first NaN, or else the first
// extreme value, with its index.
struct State {
    Value value;
    uint index;
};

// The empty state ties with the best element only if all elements equal the identity, and then
// index 0 is the right answer.
State empty() { return State(params.identity, 0); }
State of(Value x, uint index) { return State(x, index); }

// Whether b is strictly better than a. NaN beats every number, and nothing beats NaN.
bool beats(Value b, Value a)
{
    bool no_better = GREATEST != 0 ? b <= a : b >= a;
    return all(bvec2(!no_better, a == a));
}

State choose(bool second, State a, State b)
{
    return State(second ? b.value : a.value, second ? b.index : a.index);
}

State keep_first(State a, State b) { return choose(beats(b.value, a.value), a, b); }
#define append keep_first

State merge(State a, State b)
{
    bool wins = beats(b.value, a.value), loses = beats(a.value, b.value);
    return choose(b.index < a.index ? !loses : wins, a, b);
}

#define shuffle(state, distance)                                                                   \
    State(subgroupShuffleXor(state.value, distance), subgroupShuffleXor(state.index, distance))

Value value_of(State best) { return best.value; }
uint index_of(State best) { return best.index; }
