// Loads a matrix of indices as a, as b and as a sum, and stores how far each element is from where
// lib/fragment.glsl expects it. The result is [3, lane, element], and should be all zeros.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "prelude.glsl"

#include "lib/fragment.glsl"

const uint COUNT = FRAGMENT * FRAGMENT;
shared uint narrow[COUNT / 2];
shared float wide[COUNT];

void report(uint use, uint i, float index, uint row, uint column)
{
    store_f32(params.result, use * COUNT + LANE * LANE_ELEMENTS + i,
              index - float(row * FRAGMENT + column));
}

void main()
{
    for (uint i = 2 * LANE; i < COUNT; i += 2 * THREADS) {
        narrow[i / 2] = word_of_pair(ElementPair(vec2(i, i + 1)));
        wide[i] = float(i);
        wide[i + 1] = float(i + 1);
    }
    barrier();

    FragmentA a;
    FragmentB b;
    FragmentSum sum;
    coopMatLoad(a, narrow, 0, FRAGMENT / 2, ROW_MAJOR);
    coopMatLoad(b, narrow, 0, FRAGMENT / 2, ROW_MAJOR);
    coopMatLoad(sum, wide, 0, FRAGMENT, ROW_MAJOR);
    [[unroll]] for (uint i = 0; i < LANE_ELEMENTS; i++) {
        report(0, i, float(a[i]), fragment_row(i), fragment_column(i));
        report(1, i, float(b[i]), fragment_b_k(i), fragment_b_n(i));
        report(2, i, sum[i], fragment_row(i), fragment_column(i));
    }
    // A driver may give each element to several lanes.
    if (a.length() != LANE_ELEMENTS || b.length() != LANE_ELEMENTS || sum.length() != LANE_ELEMENTS)
        report(0, 0, -1, 0, 0);
}
