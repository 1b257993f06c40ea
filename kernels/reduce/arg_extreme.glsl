// The first NaN, or else the first GREATEST or least value, with its index.
struct State {
    Value value;
    uint index;
};

// This ties with the winner only if all the elements are equal, and then 0 is right.
State empty() { return State(params.worst, 0); }
State of(Value x, uint index) { return State(x, index); }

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

Value value_of(State place) { return place.value; }
uint index_of(State place) { return place.index; }
