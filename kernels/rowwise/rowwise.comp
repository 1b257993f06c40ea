// Softmax, layer_norm and rms_norm. LANES threads hold a row in registers, VALUES elements each, so
// the row is read once. rowwise/summary.glsl defines unit, pivot, offset and spread.
//
// A row that is too long for that is cut into segments and read twice. The first pass only
// SUMMARISES each segment, rowwise/merge.comp merges the summaries, and the second pass only
// FINISHES. For a row that fits, both flags are set.
#version 460
#include "prelude.glsl"
#include "rowwise/summary.glsl"

const uint SEGMENT = LANES * VALUES;

// This thread's position in the array, which is [outer, row_length, inner]. Its segment starts at
// `start` and has `count` elements. A thread past the last row repeats that row, and stores
// nothing.
uint row, outer, inner, segment, start, count;
bool stores;

Real values[VALUES];

void find_position()
{
    // The second pass goes backwards, to start with what the first pass left in the cache.
    segment = SUMMARISES != 0 ? group_index() : params.last_group - group_index();
    row = take_digit(segment, params.row_groups) * ROWS + row_in_group();
    stores = row < params.rows;
    outer = row = min(row, params.rows - 1);
    inner = HAS_INNER != 0 ? take_digit(outer, params.inner) : 0;
    start = segment * SEGMENT;
    count = min(params.row_length - start, SEGMENT);
}

#if HAS_INNER
#define PLACE(position) outer, start + (position), inner
#else
#define PLACE(position) 0, outer, start + (position)
#endif

// The position in the segment of the piece that holds values[i]. Lanes are interleaved in pieces of
// PIECE elements, so that their loads coalesce.
uint position(uint i) { return (i / PIECE * LANES + lane()) * PIECE; }
bool exists(uint i) { return position(i) < count; }

// A load past the end is clamped to the last piece. With no branch, all the loads are in flight
// together.
void load_values()
{
    [[unroll]] for (uint i = 0; i < VALUES; i += PIECE) {
        uint at = min(position(i), count - PIECE);
#if PIECE == 4
        Quad quad = load4(PLACE(at));
        [[unroll]] for (uint j = 0; j < 4; j++)
            values[i + j] = quad[j];
#else
        values[i] = load(PLACE(at));
#endif
    }
}

Real find_unit()
{
    Real largest = params.root_eps;
    [[unroll]] for (uint i = 0; i < VALUES; i++)
        largest = max(largest, abs(values[i]));
    return SCALED ? lanes_max(real_unit(largest), UNIT_SLOT) : Real(1);
}

void divide_by_unit(Real unit)
{
    [[unroll]] for (uint i = 0; i < VALUES; i++)
        values[i] = SCALED ? real_times_power(values[i], real_unit_inverse(unit)) : values[i];
}

Real find_pivot()
{
    Real pivot = SOFTMAX ? LOWEST : Real(0);
    Real share = real_reciprocal(Real(count));
    [[unroll]] for (uint i = 0; i < VALUES; i++)
        pivot = SOFTMAX ? max(pivot, values[i]) : pivot + (exists(i) ? values[i] : Real(0)) * share;
    return SOFTMAX   ? lanes_max(pivot, PIVOT_SLOT)
           : CENTRED ? lanes_sum(pivot, PIVOT_SLOT)
                     : Real(0);
}

// Subtracts the pivot, and for softmax takes the exponential. The max() that found the pivot may
// have dropped a NaN, but here it reaches the sum, and from there the whole row.
void subtract_pivot(Real pivot)
{
    [[unroll]] for (uint i = 0; i < VALUES; i++) {
        precise Real deviation = values[i] - pivot;
        Real value = SOFTMAX ? real_quick_exp(deviation) : deviation;
        values[i] = exists(i) ? value : Real(0);
    }
}

Summary summarise_values(Real unit, Real pivot)
{
    Quad sums = Quad(0), squares = Quad(0);
    [[unroll]] for (uint i = 0; i < VALUES; i++) {
        sums[i % 4] += values[i];
        squares[i % 4] += values[i] * values[i];
    }
    Real sum = (sums.x + sums.y) + (sums.z + sums.w);
    Real square = (squares.x + squares.y) + (squares.z + squares.w);
    return summarise(unit, pivot, sum, SOFTMAX ? sum : square, Real(count));
}

#if FINISHES
// Returns eps in the row's unit. A nonzero eps must not underflow to 0, or a row of equal values
// would give 0 / 0.
precise Real eps_in(Real unit)
{
    Real root = params.root_eps * real_unit_inverse(unit);
    return params.root_eps > 0 ? max(root * root, real_unit(Real(0))) : Real(0);
}

void store_values(Summary summary)
{
    Real scale =
        SOFTMAX ? real_reciprocal(summary.spread) : fn_rsqrt(summary.spread + eps_in(summary.unit));
    [[unroll]] for (uint i = 0; i < VALUES; i++)
        values[i] = fn_multiply(CENTRED ? values[i] - summary.offset : values[i], scale);

    [[unroll]] for (uint i = 0; i < VALUES; i += PIECE) {
        if (stores && exists(i))
#if PIECE == 4
            store4(PLACE(position(i)),
                   Quad(values[i], values[i + 1], values[i + 2], values[i + 3]));
#else
            store(PLACE(position(i)), values[i]);
#endif
    }
}
#endif

void main()
{
    find_position();
    load_values();
#if SUMMARISES
    Real unit = find_unit();
    divide_by_unit(unit);
    Real pivot = find_pivot();
    subtract_pivot(pivot);
    Summary summary = summarise_values(unit, pivot);
#else
    Summary summary = load_summary(params.summaries, row);
    divide_by_unit(summary.unit);
    subtract_pivot(summary.pivot);
#endif

#if FINISHES
    store_values(summary);
#else
    if (stores && lane() == 0)
        store_summary(params.summaries, row * params.segments + segment, summary);
#endif
}
