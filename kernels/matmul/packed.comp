// Matmul of packed operands on tensor cores. Each subgroup keeps PART_M x PART_N accumulators in
// f32. matmul/work.glsl and matmul/packed.glsl define the terms.
//
// Packing has done all the rearranging, so the main loop loads fragments straight from global
// memory into registers, with no shared memory and no barriers. Subgroups that need the same
// fragment share it through the cache.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "prelude.glsl"

#include "matmul/order.glsl"
#include "matmul/packed.glsl"
#include "matmul/prefetch.glsl"
#if SCALED
#include "matmul/fallback.glsl"
#endif

#define FragmentSum coopmat<float, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUseAccumulator>

const uint DOWN = PART_M / FRAGMENT;
const uint ACROSS = PART_N / FRAGMENT;
FragmentSum sums[DOWN][ACROSS];

// A fragment's high half and, if PARTS is 2, its low half.
#define PartsA Fragment(gl_MatrixUseA)[PARTS]
#define PartsB Fragment(gl_MatrixUseB)[PARTS]

#define DEFINE_LOAD(name, Parts)                                                                   \
    Parts name(uint64_t step, uint index)                                                          \
    {                                                                                              \
        Parts parts;                                                                               \
        [[unroll]] for (uint p = 0; p < PARTS; p++) {                                              \
            uvec4 words = load4_u32(step + (index * PARTS + p) * FRAGMENT_BYTES, 0);               \
            [[unroll]] for (uint i = 0; i < 8; i++)                                                \
                parts[p][i] = element_at(words[i / 2], i % 2);                                     \
        }                                                                                          \
        return parts;                                                                              \
    }
DEFINE_LOAD(load_a, PartsA)
DEFINE_LOAD(load_b, PartsB)

#define EACH_DOWN [[unroll]] for (uint i = 0; i < DOWN; i++)
#define EACH_ACROSS [[unroll]] for (uint j = 0; j < ACROSS; j++)

void add_product(inout FragmentSum sum, PartsA a, PartsB b)
{
#if PARTS == 1
    sum = coopMatMulAdd(a[0], b[0], sum);
#else
    // Three f16 products stand for one of f32: lo * hi + hi * lo + hi * hi. Tensor cores truncate
    // as they accumulate, which would drift over a long k. So they sum only one step, small terms
    // first, and the FMA units, which round to nearest, add that to the total.
    FragmentSum step = coopMatMulAdd(a[1], b[0], FragmentSum(0));
    step = coopMatMulAdd(a[0], b[1], step);
    sum += coopMatMulAdd(a[0], b[0], step);
#endif
}

PartsB b[ACROSS];

// Multiplies the current step while loading the next. a is double-buffered in registers, and each
// fragment of b is replaced as soon as it has been used.
void step_and_fetch(PartsA a[DOWN], out PartsA next_a[DOWN], uint64_t a_step, uint64_t b_step)
{
    EACH_DOWN next_a[i] = load_a(a_step, i);
    EACH_ACROSS {
        EACH_DOWN add_product(sums[i][j], a[i], b[j]);
        b[j] = load_b(b_step, j);
    }
}

// Two steps swap a's buffers back. Packing makes the number of steps even, and leaves room to load
// one more. This is a macro because a function, with its arrays copied in and out, cost the split
// kernels a third of their speed.
#define TAKE_TWO_STEPS                                                                             \
    {                                                                                              \
        step_and_fetch(a, other_a, a_step + STEP_BYTES, b_step + STEP_BYTES);                      \
        a_step += 2 * STEP_BYTES;                                                                  \
        b_step += 2 * STEP_BYTES;                                                                  \
        step_and_fetch(other_a, a, a_step, b_step);                                                \
    }

// The main loop. `part` is this subgroup's row and column among all the parts of the result.
void accumulate(uint64_t a_step, uint64_t b_step, uvec2 part)
{
    PartsA a[DOWN];
#if DOUBLE_BUFFERED && PARTS == 1
    prefetch_span(a_step, b_step, part, 0, params.steps);
    PartsA other_a[DOWN];
    EACH_DOWN a[i] = load_a(a_step, i);
    EACH_ACROSS b[j] = load_b(b_step, j);
    for (uint left = params.steps; left > 0;) {
        prefetch_span(a_step, b_step, part, SPAN, left);
        [[dont_unroll]] for (uint end = left - min(left, SPAN); left > end; left -= 2)
            TAKE_TWO_STEPS
    }
    if (keep_prefetches())
        sums[0][0][0] = 0;
#elif DOUBLE_BUFFERED // The L2 prefetch needs registers that a split kernel cannot spare.
    PartsA other_a[DOWN];
    EACH_DOWN a[i] = load_a(a_step, i);
    EACH_ACROSS b[j] = load_b(b_step, j);
    for (uint step = 0; step < params.steps; step += 2)
        TAKE_TWO_STEPS
#else
    for (uint step = 0; step < params.steps; step++, a_step += STEP_BYTES, b_step += STEP_BYTES) {
        EACH_DOWN a[i] = load_a(a_step, i);
        EACH_ACROSS b[j] = load_b(b_step, j);
        EACH_ACROSS EACH_DOWN add_product(sums[i][j], a[i], b[j]);
    }
#endif
}

#define FRAGMENT_M FRAGMENT
#define FRAGMENT_N FRAGMENT
#include "matmul/strip.glsl"

// The part's first row of a and column of b, counted through all the padded matrices of each.
uvec2 mn;

// Undoes the scaling. The scale is applied in two halves, since it may be out of range when the
// result is not.
vec4 finish_sums(uvec4 bits, uvec2 in_part)
{
    vec4 values = uintBitsToFloat(bits);
#if SCALED
    ivec4 exponents = load_i32(params.packed_a + params.a_exponents_offset, mn.x + in_part.x) +
                      load4_i32(params.packed_b + params.b_exponents_offset, mn.y + in_part.y);
    [[unroll]] for (uint i = 0; i < 4; i++) {
        precise float halfway = values[i] * power_of_two(exponents[i] / 2);
        precise float whole = halfway * power_of_two(exponents[i] - exponents[i] / 2);
        values[i] = whole;
    }
#endif
    return values;
}

void main()
{
    const uint parts_across = TILE_N / PART_N;
    uvec3 tile = tile_corner(group_index());
    uint batch = tile.x;
    uvec2 corner = tile.yz + uvec2(gl_SubgroupID / parts_across * PART_M,
                                   gl_SubgroupID % parts_across * PART_N);
#if SCALED
    if (!packed_is_accurate(batch, corner.x, corner.y))
        return;
#endif

    mn = corner + uvec2(a_matrix(0, 0, batch) * params.a_padded_mn,
                        b_matrix(0, 0, batch) * params.b_padded_mn);
    EACH_DOWN EACH_ACROSS sums[i][j] = FragmentSum(0);
    if (corner.x < params.m && corner.y < params.n)
        accumulate(first_step(params.packed_a, mn.x), first_step(params.packed_b, mn.y),
                   corner / uvec2(PART_M, PART_N));
    store_part(batch, corner);
}
