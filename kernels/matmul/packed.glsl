// The packed form of a matmul's operand, which daemon/plan/kernels/matmul/pack.h lays out and explains.

// A word holds two elements.
#if PACKS_BF16
#extension GL_EXT_bfloat16 : require
// OpBitcast. GLSL's own casts would need arithmetic on 16-bit integers.
spirv_instruction(id = 124) bf16vec2 unpack_bf16(uint word);
spirv_instruction(id = 124) uint pack_bf16(bf16vec2 pair);
#define Element bfloat16_t
#define element_at(word, i) unpack_bf16(word)[i]
#define word_of_elements(low, high) pack_bf16(bf16vec2(low, high))
#define word_of_floats(pair) (floatBitsToUint(pair.x) >> 16 | floatBitsToUint(pair.y))
#else
#define Element float16_t
#define element_at(word, i) unpackFloat2x16(word)[i]
#define word_of_elements(low, high) packFloat2x16(f16vec2(low, high))
#define word_of_floats(pair) packFloat2x16(f16vec2(pair))
#endif

#define Fragment(Use) coopmat<Element, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, Use>
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COLUMN_MAJOR gl_CooperativeMatrixLayoutColumnMajor

// In memory, each lane's eight elements of a fragment are one uvec4.
const uint LANE_BYTES = 16;
const uint FRAGMENT_BYTES = SUBGROUP_SIZE * LANE_BYTES;
const uint STEP_BYTES = PANEL / FRAGMENT * PARTS * FRAGMENT_BYTES;

// Where this lane's share of the fragment that starts at this line is, in a matrix's first step.
uint64_t first_step(uint64_t operand, uint padded_line)
{
    return operand + padded_line / PANEL * params.steps * STEP_BYTES +
           padded_line % PANEL / FRAGMENT * PARTS * FRAGMENT_BYTES + gl_SubgroupInvocationID * LANE_BYTES;
}
