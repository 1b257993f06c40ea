// Packs one operand of a matmul for tensor cores. A workgroup takes FRAGMENT lines, and its subgroups
// share out the fragments along k. With SCALED it reads them twice, first for each line's largest.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "prelude.glsl"

#include "matmul/packed.glsl"

const uint SUBGROUPS = THREADS / SUBGROUP_SIZE;
const uint RUNS_ACROSS = FRAGMENT / 8; // A lane reads a run of eight neighbours in memory.

shared uvec4 staged[SUBGROUPS * SUBGROUP_SIZE];

// A value for each element of a run.
#define Run mat2x4
#define RunWords uvec4[2]
#define EACH_HALF [[unroll]] for (uint h = 0; h < 2; h++)

uint first_line;
uint64_t source;

// The line and the k, within a fragment, at which this lane's run starts.
uvec2 run_start()
{
    uvec2 place = uvec2(gl_SubgroupInvocationID / RUNS_ACROSS, gl_SubgroupInvocationID % RUNS_ACROSS * 8);
    return bool(ALONG_K) ? place : place.yx;
}

// Zeros beyond the matrix's edges.
Run load_run(uint step)
{
    uvec2 at = uvec2(first_line, step * FRAGMENT) + run_start();
    uvec2 extents = uvec2(params.lines, params.k);
    if (!bool(ALONG_K)) {
        at = at.yx;
        extents = extents.yx;
    }
    Run run = Run(0);
    if (any(greaterThanEqual(at, extents)))
        return run;
    uint index = at.x * params.stride + at.y;
#if ALIGNED
    EACH_HALF run[h] = PASTE(load4_, OPERAND_DTYPE)(source, index + 4 * h);
#else
    [[unroll]] for (uint i = 0; i < 8; i++)
        if (at.y + i < extents.y)
            run[i / 4][i % 4] = PASTE(load_, OPERAND_DTYPE)(source, index + i);
#endif
    return run;
}

// Does `work` with each `run` of this subgroup's share of the steps from `begin` to `end`. A `step` may
// be past the last, so that all subgroups meet as many barriers, which lavapipe needs.
#define FOR_EACH_RUN(begin, end, work)                                                             \
    for (uint first = (begin); first < (end); first += IN_FLIGHT * SUBGROUPS) {                    \
        Run runs[IN_FLIGHT];                                                                       \
        [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++)                                            \
            runs[i] = load_run(first + i * SUBGROUPS + gl_SubgroupID);                             \
        [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++) {                                          \
            uint step = first + i * SUBGROUPS + gl_SubgroupID;                                     \
            Run run = runs[i];                                                                     \
            if (first + i * SUBGROUPS < (end))                                                     \
                work;                                                                              \
        }                                                                                          \
    }

// Which lane holds which element is the driver's secret, so it is left to load the fragment. The
// values are exact as elements.
void store_fragment(uint64_t address, uint step, Run run)
{
    uint base = gl_SubgroupID * SUBGROUP_SIZE;
    staged[base + gl_SubgroupInvocationID] = uvec4(word_of_floats(run[0].xy), word_of_floats(run[0].zw),
                                                   word_of_floats(run[1].xy), word_of_floats(run[1].zw));
    subgroupBarrier();
    Fragment(USE) fragment;
    coopMatLoad(fragment, staged, base, RUNS_ACROSS, bool(ALONG_K) == (USE == gl_MatrixUseA) ? ROW_MAJOR : COLUMN_MAJOR);
    subgroupBarrier();

    uvec4 words;
    [[unroll]] for (uint i = 0; i < 4; i++)
        words[i] = word_of_elements(fragment[2 * i], fragment[2 * i + 1]);
    if (step < params.steps)
        store4_u32(address + step * STEP_BYTES, 0, words);
}

#if SCALED
#include "matmul/scale.glsl"
#endif

void main()
{
    uint rows = params.padded_lines / FRAGMENT;
    uint row = group_index() / params.pieces;
    first_line = row % rows * FRAGMENT;
    source = params.source + uint64_t(source_offset(0, 0, row / rows)) * OPERAND_BYTES;
    uint64_t packed = first_step(params.packed, row * FRAGMENT);
#if SCALED
    pack_scaled(packed, row);
#else
    uint begin = group_index() % params.pieces * IN_FLIGHT * SUBGROUPS;
    FOR_EACH_RUN(begin, min(begin + IN_FLIGHT * SUBGROUPS, params.steps), store_fragment(packed, step, run))
#endif
}
