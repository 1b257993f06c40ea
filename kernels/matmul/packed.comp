// Multiplies packed operands on tensor cores. Each subgroup keeps PART_M x PART_N sums, in f32.
//
// Packing has done all the rearranging, so fragments go straight from memory to registers, with no
// shared memory and no barriers. A workgroup's subgroups share what they load through the cache.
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

// A fragment's high part and then, if it is split, its low one.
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
    // Tensor cores truncate as they add, which over a long k would drift. So they sum only one step,
    // small terms first, and the plain units, which round, add that to the total.
    FragmentSum step = coopMatMulAdd(a[1], b[0], FragmentSum(0));
    step = coopMatMulAdd(a[0], b[1], step);
    sum += coopMatMulAdd(a[0], b[0], step);
#endif
}

PartsB b[ACROSS];

// Asks for the next step's fragments as soon as there are registers for them.
void step_and_fetch(PartsA a[DOWN], out PartsA next_a[DOWN], uint64_t a_step, uint64_t b_step)
{
    EACH_DOWN next_a[i] = load_a(a_step, i);
    EACH_ACROSS {
        EACH_DOWN add_product(sums[i][j], a[i], b[j]);
        b[j] = load_b(b_step, j);
    }
}

// The number of steps is even, and there is room to fetch one more. As a function, with its arrays
// copied in and out, this cost the split kernels a third of their speed.
#define TAKE_TWO_STEPS                                                                             \
    {                                                                                              \
        step_and_fetch(a, other_a, a_step + STEP_BYTES, b_step + STEP_BYTES);                      \
        a_step += 2 * STEP_BYTES;                                                                  \
        b_step += 2 * STEP_BYTES;                                                                  \
        step_and_fetch(other_a, a, a_step, b_step);                                                \
    }

// `part` is this subgroup's row and column among all the parts of the result.
void accumulate(uint64_t a_step, uint64_t b_step, uvec2 part)
{
    PartsA a[DOWN];
#if FETCHES_AHEAD && PARTS == 1
    touch_span(a_step, b_step, part, 0, params.steps);
    PartsA other_a[DOWN];
    EACH_DOWN a[i] = load_a(a_step, i);
    EACH_ACROSS b[j] = load_b(b_step, j);
    for (uint left = params.steps; left > 0;) {
        touch_span(a_step, b_step, part, SPAN, left);
        [[dont_unroll]] for (uint end = left - min(left, SPAN); left > end; left -= 2)
            TAKE_TWO_STEPS
    }
    if (touches_matter())
        sums[0][0][0] = 0;
#elif FETCHES_AHEAD // Touching takes registers that a split kernel cannot spare.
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

// `lines` counts on through an operand's matrices.
vec4 unscale(vec4 values, uvec2 lines)
{
#if SCALED
    // In two halves, as the power of two may be out of range where the result is not.
    ivec4 exponents = load_i32(params.packed_a + params.a_exponents_offset, lines.x) +
                      load4_i32(params.packed_b + params.b_exponents_offset, lines.y);
    [[unroll]] for (uint i = 0; i < 4; i++) {
        precise float halfway = values[i] * power_of_two(exponents[i] / 2);
        precise float whole = halfway * power_of_two(exponents[i] - exponents[i] / 2);
        values[i] = whole;
    }
#endif
    return values;
}

// Which lane holds which sum is the driver's secret, so a row of fragments goes by shared memory. The
// extra quad puts its rows in different banks.
const uint ROW_QUADS = PART_N / 4;
const uint STRIP_QUADS = FRAGMENT * (ROW_QUADS + 1);
shared vec4 staged[THREADS / SUBGROUP_SIZE * STRIP_QUADS];

void store_strip(FragmentSum strip[ACROSS], uint batch, uvec2 corner, uvec2 lines)
{
    uint base = gl_SubgroupID * STRIP_QUADS;
    EACH_ACROSS coopMatStore(strip[j], staged, base + j * FRAGMENT / 4, ROW_QUADS + 1, ROW_MAJOR);
    subgroupBarrier();
    [[dont_unroll]] for (uint first = 0; first < FRAGMENT * ROW_QUADS; first += SUBGROUP_SIZE) {
        uint quad = first + gl_SubgroupInvocationID;
        uvec2 at = uvec2(quad / ROW_QUADS, quad % ROW_QUADS * 4);
        if (corner.x + at.x < params.m && corner.y + at.y < params.n)
            store4(batch, corner.x + at.x, corner.y + at.y, unscale(staged[base + quad + at.x], lines + at));
    }
    subgroupBarrier();
}

void main()
{
    const uint parts_across = TILE_N / PART_N;
    uvec3 tile = tile_corner(group_index());
    uint batch = tile.x;
    uvec2 corner = tile.yz + uvec2(gl_SubgroupID / parts_across * PART_M, gl_SubgroupID % parts_across * PART_N);
#if SCALED
    if (!packing_suffices(batch, corner.x, corner.y))
        return;
#endif

    uvec2 lines = corner + uvec2(a_matrix(0, 0, batch) * params.a_padded_lines, b_matrix(0, 0, batch) * params.b_padded_lines);
    EACH_DOWN EACH_ACROSS sums[i][j] = FragmentSum(0);
    // The others go on to store nothing: lavapipe loses the work of a subgroup that meets more barriers
    // than its workgroup's last does.
    if (corner.x < params.m && corner.y < params.n)
        accumulate(first_step(params.packed_a, lines.x), first_step(params.packed_b, lines.y),
                   corner / uvec2(PART_M, PART_N));
    EACH_DOWN store_strip(sums[i], batch, corner + uvec2(i * FRAGMENT, 0), lines + uvec2(i * FRAGMENT, 0));
}
