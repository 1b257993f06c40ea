// Runs one long loop, whose result shows whether the driver ran every iteration.
#version 460
#include "prelude.glsl"

void main()
{
    uint state = 0;
    for (uint i = 0; i < params.iterations; i++)
        state = state * params.multiplier + 1;
    store_u32(params.result, 0, state);
}
