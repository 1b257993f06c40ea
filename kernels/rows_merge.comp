// Joins the summaries of each row's segments, LANES * VALUES at a time.
#version 460
#include "prelude.glsl"
#include "rows_summary.glsl"

Summary parts[VALUES];

// A part that is past the end has a count of 0.
void load_parts(uint row, uint start)
{
    [[unroll]] for (uint i = 0; i < VALUES; i++) {
        uint part = start + i * LANES + lane();
        parts[i] = Summary(SOFTMAX ? LOWEST : Real(0), Real(0), Real(0), Real(0));
        if (row < params.rows && part < params.part_count)
            parts[i] = load_summary(params.parts, row * params.part_count + part);
    }
}

Real find_pivot(Real count)
{
    Real pivot = SOFTMAX ? LOWEST : Real(0);
    Real share = real_reciprocal(count);
    [[unroll]] for (uint i = 0; i < VALUES; i++)
        pivot = SOFTMAX ? max(pivot, parts[i].pivot) : pivot + parts[i].count * share * parts[i].pivot;
    return SOFTMAX ? lanes_max(pivot, 0) : CENTRED ? lanes_sum(pivot, 0) : Real(0);
}

void main()
{
    uint index = group_index() * ROWS + row_in_group();
    uint row = index;
    uint start = take_digit(row, params.merged_count) * LANES * VALUES;
    load_parts(row, start);

    Real count = Real(0);
    [[unroll]] for (uint i = 0; i < VALUES; i++)
        count += parts[i].count;
    count = lanes_sum(count, 3);
    Real pivot = find_pivot(count);

    Real deviations = Real(0), spreads = Real(0);
    [[unroll]] for (uint i = 0; i < VALUES; i++) {
        Summary part = parts[i];
        precise Real deviation = part.count > 0.0 ? part.pivot - pivot + part.offset : Real(0);
        deviations += part.count * deviation;
        spreads += SOFTMAX ? part.spread * real_quick_exp(deviation)
                           : part.count * (part.spread + deviation * deviation);
    }

    Summary merged = summarise(pivot, deviations, spreads, count);
    if (row < params.rows && lane() == 0)
        store_summary(params.merged, index, merged);
}
