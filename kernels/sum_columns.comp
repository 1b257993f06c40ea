// Sums segments of columns. A workgroup takes a strip of 4 * LANES columns and is DEPTH threads
// deep; each thread adds up at most RUN_LENGTH rows.
#version 460
#include "prelude.glsl"

const uint DEPTH = THREADS / LANES;
const uint SEGMENT = DEPTH * RUN_LENGTH;

shared SOURCE_VECTOR thread_sums[THREADS];

void main()
{
    uint thread = gl_LocalInvocationIndex;
    uint level = thread / LANES;
    uint batch = group_index();
    uint column = (take_digit(batch, params.strips) * LANES + thread % LANES) * 4;
    uint segment = take_digit(batch, params.segments);
    uint start = segment * SEGMENT;
    uint length = min(params.rows - start, SEGMENT);

    SOURCE_VECTOR sums = SOURCE_VECTOR(0);
    if (length == SEGMENT && column + 4 <= params.columns) {
        // With no branch between them, the loads are all in flight at once.
        [[unroll]] for (uint i = 0; i < RUN_LENGTH; i++)
            sums += load4(batch, start + i * DEPTH + level, column);
    } else {
        for (uint offset = level; offset < length; offset += DEPTH)
            sums += load4_padded(batch, start + offset, column, params.columns, SOURCE_SCALAR(0));
    }

    thread_sums[thread] = sums;
    [[unroll]] for (uint distance = DEPTH / 2; distance > 0; distance /= 2) {
        barrier();
        if (level < distance)
            thread_sums[thread] = sums += thread_sums[thread + distance * LANES];
    }
    if (level == 0)
        store4(batch, segment, column, sums);
}
