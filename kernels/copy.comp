// Copies four elements a thread, from any strides to dense memory.
#version 460
#include "prelude.glsl"

void main()
{
    uint first = (group_index() * THREADS + gl_LocalInvocationIndex) * 4;
    if (first < params.count)
        store4(0, 0, first, load4_padded(0, 0, first, params.count));
}
