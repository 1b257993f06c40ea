// Copies one operand of a matmul into the packed layout of matmul/packed.glsl.
//
// A workgroup takes FRAGMENT rows of the operand, seen as [mn, k], and its subgroups divide the
// steps of k between them. Without SCALED, params.pieces workgroups share those rows, each with its
// own range of k. With SCALED one workgroup reads them twice, first to find each row's largest
// magnitude (see matmul/scale.glsl).
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "prelude.glsl"

#include "matmul/packed.glsl"

const uint SUBGROUPS = THREADS / SUBGROUP_SIZE;
const uint CHUNKS_ACROSS = FRAGMENT / 8; // A lane loads a chunk: eight contiguous elements.

shared uvec4 staged[SUBGROUPS * SUBGROUP_SIZE];

// A float, or a uint, for each element of a chunk.
#define Chunk mat2x4
#define ChunkWords uvec4[2]
#define EACH_HALF [[unroll]] for (uint h = 0; h < 2; h++)

uint first_mn;
uint64_t unpacked;

// The (mn, k) within a fragment at which this lane's chunk starts.
uvec2 chunk_start()
{
    uvec2 place =
        uvec2(gl_SubgroupInvocationID / CHUNKS_ACROSS, gl_SubgroupInvocationID % CHUNKS_ACROSS * 8);
    return bool(K_MAJOR) ? place : place.yx;
}

// Loads this lane's chunk of one step. Elements beyond the edges of the matrix are zero.
Chunk load_chunk(uint step)
{
    uvec2 at = uvec2(first_mn, step * FRAGMENT) + chunk_start();
    uvec2 extents = uvec2(params.mn_extent, params.k);
    if (!bool(K_MAJOR)) {
        at = at.yx;
        extents = extents.yx;
    }
    Chunk chunk = Chunk(0);
    if (any(greaterThanEqual(at, extents)))
        return chunk;
    uint index = at.x * params.stride + at.y;
#if ALIGNED
    EACH_HALF chunk[h] = PASTE(load4_, OPERAND_DTYPE)(unpacked, index + 4 * h);
#else
    [[unroll]] for (uint i = 0; i < 8; i++)
        if (at.y + i < extents.y)
            chunk[i / 4][i % 4] = PASTE(load_, OPERAND_DTYPE)(unpacked, index + i);
#endif
    return chunk;
}

// Runs `work`, which may use `step` and `chunk`, for this subgroup's share of the steps in [begin,
// end). IN_FLIGHT loads are issued before any is used. `step` may be past the end, so that every
// subgroup passes the same number of barriers, which lavapipe needs.
#define FOR_EACH_CHUNK(begin, end, work)                                                           \
    for (uint first = (begin); first < (end); first += IN_FLIGHT * SUBGROUPS) {                    \
        Chunk chunks[IN_FLIGHT];                                                                   \
        [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++)                                            \
            chunks[i] = load_chunk(first + i * SUBGROUPS + gl_SubgroupID);                         \
        [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++) {                                          \
            uint step = first + i * SUBGROUPS + gl_SubgroupID;                                     \
            Chunk chunk = chunks[i];                                                               \
            if (first + i * SUBGROUPS < (end))                                                     \
                work;                                                                              \
        }                                                                                          \
    }

// Stores one fragment in the order in which the lanes hold it. That order is up to the driver, so
// the values go through shared memory and coopMatLoad. They must already be exact in the Element
// type.
void store_fragment(uint64_t address, uint step, Chunk chunk)
{
    uint base = gl_SubgroupID * SUBGROUP_SIZE;
    staged[base + gl_SubgroupInvocationID] =
        uvec4(word_of_floats(chunk[0].xy), word_of_floats(chunk[0].zw), word_of_floats(chunk[1].xy),
              word_of_floats(chunk[1].zw));
    subgroupBarrier();
    Fragment(USE) fragment;
    coopMatLoad(fragment, staged, base, CHUNKS_ACROSS,
                bool(K_MAJOR) == (USE == gl_MatrixUseA) ? ROW_MAJOR : COLUMN_MAJOR);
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
    uint fragment_rows = params.padded_mn / FRAGMENT;
    uint fragment_row = group_index() / params.pieces;
    first_mn = fragment_row % fragment_rows * FRAGMENT;
    unpacked = params.unpacked +
               uint64_t(matrix_offset(0, 0, fragment_row / fragment_rows)) * OPERAND_BYTES;
    uint64_t packed = first_step(params.packed, fragment_row * FRAGMENT);
#if SCALED
    pack_scaled(packed, fragment_row);
#else
    uint begin = group_index() % params.pieces * IN_FLIGHT * SUBGROUPS;
    FOR_EACH_CHUNK(begin, min(begin + IN_FLIGHT * SUBGROUPS, params.steps),
                   store_fragment(packed, step, chunk))
#endif
}
