// One long loop, whose result shows whether every turn was taken.
#version 460
#include "prelude.glsl"

void main()
{
    uint state = 0;
    for (uint turn = 0; turn < params.turns; turn++)
        state = state * params.multiplier + 1;
    store_u32(params.result, 0, state);
}
