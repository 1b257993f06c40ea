// What the two reduction kernels share. The prelude includes an accumulator from this folder, which
// sums up any run of elements as a State:
//
//     State empty()                        of no elements
//     State of(Value x, uint index)        of one, at this place along the reduced axes
//     State merge(State a, State b)
//     Value value_of(State), and uint index_of(State) if it keeps one
//
// It may also define append(a, b), a cheaper merge for when all of b comes after a, and must define
// shuffle(state, distance) if State is a struct.
//
// A reduction that is too long for one workgroup is cut into segments. Then the first pass is
// TO_STATES, and the next is FROM_STATES. No thread adds up more than a few runs of LOADS, and
// threads are merged as a tree, so rounding errors grow with the logarithm of the length.

#ifndef append
#define append merge
#endif
#ifndef shuffle
#define shuffle subgroupShuffleXor
#endif

POINTER(StateAt, State, WORD_BYTES)
#define STATE_AT(address, index) AT(StateAt, WORD_BYTES * WORDS, address, index)

// A Piece is what one load brings: WIDTH neighbouring columns.
#if defined(FROM_STATES)
#define Piece State

Piece fetch(uint batch, uint row, uint column)
{
    return STATE_AT(params.from, (batch * params.extent + row) * params.columns + column);
}

State[1] states_of(Piece piece, uint index, uint index_step) { return State[](piece); }
#elif WIDTH == 1
#define Piece load_Leaves
#define fetch load_fetch

State[1] states_of(Piece piece, uint index, uint index_step)
{
    return State[](of(load_finish(piece), index));
}
#else
#define Piece load_Leaves4
#define fetch load_fetch4

State[4] states_of(Piece piece, uint index, uint index_step)
{
    Value4 x = load_finish4(piece);
    return State[](of(x.x, index), of(x.y, index + index_step), of(x.z, index + 2 * index_step),
                   of(x.w, index + 3 * index_step));
}
#endif

// Hands on what one segment came to.
void put(uint batch, uint segment, uint column, State state)
{
#ifdef TO_STATES
    STATE_AT(params.to, (batch * params.segments.value + segment) * params.columns + column) = state;
#endif
#ifdef STORES_VALUES
    store(0, 0, result_at(batch, 0, column), value_of(state));
#endif
#ifdef STORES_INDICES
    store_index(0, 0, result_at(batch, 0, column), int64_t(index_of(state)));
#endif
}

shared State passed[STATES][THREADS];

// Merges `depth` threads that are `stride` apart into the one at level 0. Every thread must call it,
// with the same depth. Each passes its states down once at most, so a step needs only one barrier.
void merge_levels(inout State states[STATES], uint thread, uint level, uint depth, uint stride)
{
    while (depth > 1) {
        uint kept = (depth + 1) / 2;
        if (level >= kept && level < depth) {
            [[unroll]] for (uint i = 0; i < STATES; i++)
                passed[i][thread] = states[i];
        }
        barrier();
        if (level + kept < depth) {
            [[unroll]] for (uint i = 0; i < STATES; i++)
                states[i] = merge(states[i], passed[i][thread + kept * stride]);
        }
        depth = kept;
    }
}
