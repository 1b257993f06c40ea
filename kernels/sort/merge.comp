// Merges pairs of adjacent sorted runs, by the merge path method. Each thread writes PART entries
// of the result, after a binary search for where they start in the two runs.
#version 460
#include "prelude.glsl"

#include "sort/entries.glsl"

struct Run {
    uint row, start, size;
};

Entry entry_of(Run run, uint i)
{
    if (i < run.size)
        return read_entry(run.row, run.start + i);
    return NO_ENTRY;
}

// How many of the result's first `count` entries come from a.
uint share_of_first(Run a, Run b, uint count)
{
    uint low = count - min(count, b.size);
    uint high = min(count, a.size);
    while (low < high) {
        uint middle = low + (high - low) / 2;
        if (before(entry_of(a, middle), entry_of(b, count - 1 - middle)))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void main()
{
    uint row = group_index() * THREADS + gl_LocalInvocationIndex;
    uint first = take_digit(row, params.parts) * PART;
    uint segment = take_digit(row, params.segments);
    if (row >= params.rows || first >= run_length(segment))
        return;

    uint start = segment * 2 * params.from_run;
    uint left = params.from_length - start;
    Run a = Run(row, start, min(left, params.from_run));
    Run b = Run(row, start + a.size, min(left - a.size, params.from_run));

    uint in_a = share_of_first(a, b, first);
    uint in_b = first - in_a;
    Entry next_a = entry_of(a, in_a);
    Entry next_b = entry_of(b, in_b);
    uint end = first + min(PART, run_length(segment) - first);
    for (uint rank = first; rank < end; rank++) {
        if (before(next_a, next_b)) {
            write_entry(row, segment, rank, next_a);
            next_a = entry_of(a, ++in_a);
        } else {
            write_entry(row, segment, rank, next_b);
            next_b = entry_of(b, ++in_b);
        }
    }
}
