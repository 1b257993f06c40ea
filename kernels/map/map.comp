// Evaluates an elementwise expression, which is all in the generated load(). Each thread takes four
// adjacent elements.
#version 460
#include "prelude.glsl"

void main()
{
    uint first = (group_index() * THREADS + gl_LocalInvocationIndex) * 4;
    if (first + 4 <= params.count) {
        store4(0, 0, first, load4(0, 0, first));
    } else {
        [[dont_unroll]] for (uint i = first; i < params.count; i++)
            store(0, 0, i, load(0, 0, i));
    }
}
