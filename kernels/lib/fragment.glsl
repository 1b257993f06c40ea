// Says which elements of a cooperative matrix each lane holds, so that a kernel can fill and read
// its operands in registers.
//
// Vulkan leaves this layout to the driver. Two are described here, and the self-test checks the one
// that applies (control/fragment_probe.comp). Use this file only if caps_knows_fragments() is true.
// The kernel must enable the three extensions below before it includes its prelude, and define
// FRAGMENT_BF16 as 1 if its elements are bf16 rather than f16.
//
//     GL_EXT_shader_explicit_arithmetic_types_float16
//     GL_KHR_cooperative_matrix
//     GL_KHR_memory_scope_semantics
//
// A *fragment* is a cooperative matrix of FRAGMENT x FRAGMENT elements, of which each lane holds
// LANE_ELEMENTS. In sum = a @ b, a is [m, k], b is [k, n] and sum is [m, n]. Element i of this lane
// is at
//
//     a and sum    row fragment_row(i), column fragment_column(i)
//     b            row fragment_b_k(i), column fragment_b_n(i)
//
// Since a and sum have one layout, a sum becomes the a of the next product without leaving its
// lane. A lane has elements in LANE_ROWS of their rows, and shares each row with the others in its
// aligned group of ROW_LANES lanes. If WORDS_ARE_PAIRS, elements 2i and 2i + 1 are adjacent in k,
// and the first has an even k.
#ifndef FRAGMENT_GLSL
#define FRAGMENT_GLSL

#define LANE gl_SubgroupInvocationID
#define LANE_ELEMENTS 8

#if SUBGROUP_SIZE == 32
// In NVIDIA's layout, a lane has two pairs of columns in each of two rows.
#define FRAGMENT 16
#define LANE_ROWS 2
#define ROW_LANES 4
#define WORDS_ARE_PAIRS 1
#define lane_row_of(i) ((i) >> 2)
#define lane_row(r) (LANE / 4 + 8 * (r))
#define fragment_column(i) (LANE % 4 * 2 + ((i) & 1) + 8 * ((i) >> 1 & 1))
#else
// In lavapipe's layout, a lane holds one column of a, and one row of b.
#define FRAGMENT 8
#define LANE_ROWS 8
#define ROW_LANES 8
#define WORDS_ARE_PAIRS 0
#define lane_row_of(i) (i)
#define lane_row(r) (r)
#define fragment_column(i) LANE
#endif

// lane_row_of(i) says which of this lane's rows element i is in, and lane_row(r) which row that is.
#define fragment_row(i) lane_row(lane_row_of(i))

// In both layouts, b is held as its transpose would be as an a.
#define fragment_b_k(i) fragment_column(i)
#define fragment_b_n(i) fragment_row(i)

// A word holds two elements, the first in its low half.
#if FRAGMENT_BF16
#extension GL_EXT_bfloat16 : require
// OpBitcast. GLSL's own casts would need arithmetic on 16-bit integers.
spirv_instruction(id = 124) bf16vec2 elements_of_word(uint word);
spirv_instruction(id = 124) uint word_of_pair(bf16vec2 pair);
#define Element bfloat16_t
#define ElementPair bf16vec2
#else
#define elements_of_word unpackFloat2x16
#define word_of_pair packFloat2x16
#define Element float16_t
#define ElementPair f16vec2
#endif

#define FragmentA coopmat<Element, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUseA>
#define FragmentB coopmat<Element, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUseB>
#define FragmentSum coopmat<float, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, gl_MatrixUseAccumulator>
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COLUMN_MAJOR gl_CooperativeMatrixLayoutColumnMajor

// These make a fragment from this lane's eight elements, which are two to a word.
#define DEFINE_FRAGMENT_OF_WORDS(name, Type)                                                       \
    Type name(uvec4 words)                                                                         \
    {                                                                                              \
        Type fragment;                                                                             \
        [[unroll]] for (uint i = 0; i < LANE_ELEMENTS; i++)                                        \
            fragment[i] = elements_of_word(words[i / 2])[i % 2];                                   \
        return fragment;                                                                           \
    }
DEFINE_FRAGMENT_OF_WORDS(fragment_a, FragmentA)
DEFINE_FRAGMENT_OF_WORDS(fragment_b, FragmentB)

#endif
