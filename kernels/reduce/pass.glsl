// The code that the two reduction kernels share. reduce/rows.comp runs when the contiguous axis is
// reduced, and reduce/columns.comp when it is kept. daemon/plan/kernels/reduce/choice.c divides the
// work in these terms:
//
//     piece     What one load brings: WIDTH contiguous elements.
//     team      The threads that compute the same results. A workgroup has one team or several.
//     level     A thread's position in its team along the reduced axis, below params.depth.
//     segment   The range of the reduced axis that one team takes.
//
// A long reduction with few results has several segments. Its first pass then stores a state for
// each (TO_STATES), and a further pass, which users see as "reduce_join", merges those
// (FROM_STATES). A thread runs only a few iterations of LOADS loads, and threads are merged as a
// tree, so rounding errors grow with the logarithm of the length.
//
// The prelude has included one *accumulator* from this folder. It defines the type State, which
// summarises any set of elements, and these functions:
//
//     State empty()                        the state of no elements
//     State of(Value x, uint index)        the state of one element, given its index
//     State merge(State a, State b)
//     Value value_of(State)                the result
//     uint index_of(State)                 only if the accumulator keeps an index
//
// It may also define append(a, b), a cheaper merge for when all of b comes after a. It must define
// shuffle(state, distance) if State is a struct.

#ifndef append
#define append merge
#endif
#ifndef shuffle
#define shuffle subgroupShuffleXor
#endif

POINTER(StateAt, State, WORD_BYTES)
#define STATE_AT(address, index) AT(StateAt, WORD_BYTES * WORDS, address, index)

// fetch() only loads a piece, and states_of() applies the fused prologue. They are separate so that
// a kernel can issue all its loads before it uses any.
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

// Stores a segment's state for the next pass or, in the last pass, the result.
void put(uint batch, uint segment, uint column, State state)
{
#ifdef TO_STATES
    STATE_AT(params.to, (batch * params.segments.value + segment) * params.columns + column) =
        state;
#endif
#ifdef STORES_VALUES
    store(0, 0, result_at(batch, 0, column), value_of(state));
#endif
#ifdef STORES_INDICES
    store_index(0, 0, result_at(batch, 0, column), int64_t(index_of(state)));
#endif
}

shared State exchanged[STATES][THREADS];

// Merges the states of `depth` threads, which are `stride` apart, into the thread at level 0. Every
// thread must call it, with the same depth. A thread writes its shared slot at most once, so each
// round needs only one barrier.
void merge_levels(inout State states[STATES], uint thread, uint level, uint depth, uint stride)
{
    while (depth > 1) {
        uint kept = (depth + 1) / 2;
        if (level >= kept && level < depth) {
            [[unroll]] for (uint i = 0; i < STATES; i++)
                exchanged[i][thread] = states[i];
        }
        barrier();
        if (level + kept < depth) {
            [[unroll]] for (uint i = 0; i < STATES; i++)
                states[i] = merge(states[i], exchanged[i][thread + kept * stride]);
        }
        depth = kept;
    }
}
