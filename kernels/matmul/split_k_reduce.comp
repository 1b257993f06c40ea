// The second step of a split-K matmul. It adds up each element's partial results in a fixed order,
// and stores the sum. LANES threads share an element. Users see it as "matmul_join".
#version 460
#include "prelude.glsl"

#include "matmul/lanes.glsl"

const uint ELEMENTS = THREADS / LANES;
const uint UNROLL = 4;

SUM_SCALAR lane_sum(uint element, uint lane)
{
    SUM_SCALAR sum = 0;
    for (uint first = lane; first < params.splits; first += UNROLL * LANES) {
        [[unroll]] for (uint i = 0; i < UNROLL; i++) {
            uint split = first + i * LANES;
            SUM_SCALAR partial = PASTE(load_, SUM_DTYPE)(
                params.partials, min(split, params.splits - 1) * params.elements + element);
            sum += split < params.splits ? partial : 0;
        }
    }
    return sum;
}

void main()
{
    uint lane = gl_LocalInvocationID.x / ELEMENTS;
    uint element = group_index() * ELEMENTS + gl_LocalInvocationID.x % ELEMENTS;
    bool wanted = element < params.elements;

    SUM_SCALAR sum = sum_lanes(wanted ? lane_sum(element, lane) : 0, lane, ELEMENTS);
    uint row = element / params.n;
    if (wanted && lane == 0)
        store(row / params.m, row % params.m, element % params.n, sum);
}
