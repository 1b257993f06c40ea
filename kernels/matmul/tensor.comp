// Tiled matmul on tensor cores, for operands that are read in place. It multiplies f16 or bf16 with
// sums in f32, or i8 with sums in i32. Each subgroup keeps PART_M x PART_N sums as cooperative
// matrices (*fragments*) of the device's own size, FRAGMENT_M x FRAGMENT_N x FRAGMENT_K.
// matmul/work.glsl and matmul/tile.glsl define the other terms.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "prelude.glsl"

#if SUM_IS_INTEGER
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#define Element int8_t
#elif IS_BF16
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#else
#define Element float16_t
#endif

// A fragment must start at a piece, so pieces are short if the rows of a fragment are.
#define SHORT_PIECES (PIECE * OPERAND_BYTES < 16)
#if SHORT_PIECES
#define Piece uvec2
#else
#define Piece uvec4
#endif
#include "matmul/tile.glsl"
#include "matmul/tensor_piece.glsl"

#define FragmentA coopmat<Element, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_K, gl_MatrixUseA>
#define FragmentB coopmat<Element, gl_ScopeSubgroup, FRAGMENT_K, FRAGMENT_N, gl_MatrixUseB>
#define FragmentSum \
    coopmat<SUM_SCALAR, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_N, gl_MatrixUseAccumulator>
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COLUMN_MAJOR gl_CooperativeMatrixLayoutColumnMajor

// A panel has the same major axis in shared memory as in global memory, since coopMatLoad takes
// either. Each row is padded by one piece, so that a fragment's rows fall in different banks.
const uint A_ROW = (bool(A_K_MAJOR) ? TILE_K : TILE_M) / PIECE + 1;
const uint B_ROW = (bool(B_K_MAJOR) ? TILE_K : TILE_N) / PIECE + 1;
const uint A_SIZE = A_ROW * (bool(A_K_MAJOR) ? TILE_M : TILE_K);
const uint B_SIZE = B_ROW * (bool(B_K_MAJOR) ? TILE_N : TILE_K);
const uint STAGE = A_SIZE + B_SIZE;
// After the main loop, the same memory holds the strips of matmul/strip.glsl.
shared Piece staged[max(STAGES * STAGE, THREADS / SUBGROUP_SIZE * FRAGMENT_M * (PART_N / 4 + 1))];

const uint DOWN = PART_M / FRAGMENT_M;
const uint ACROSS = PART_N / FRAGMENT_N;
#define EACH_DOWN [[unroll]] for (uint i = 0; i < DOWN; i++)
#define EACH_ACROSS [[unroll]] for (uint j = 0; j < ACROSS; j++)
FragmentSum sums[DOWN][ACROSS];

#if !SHORT_PIECES
#define STRIPS staged
#endif
#include "matmul/strip.glsl"

// This subgroup's first row and column in the tile.
uvec2 part_corner()
{
    const uint parts_across = TILE_N / PART_N;
    return uvec2(gl_SubgroupID / parts_across * PART_M, gl_SubgroupID % parts_across * PART_N);
}

// The index in its panel of the piece that starts at (mn, k).
uint staged_index(bool is_b, uint mn, uint k)
{
    uint row = is_b ? B_ROW : A_ROW;
    bool k_major = bool(is_b ? B_K_MAJOR : A_K_MAJOR);
    return k_major ? mn * row + k / PIECE : k * row + mn / PIECE;
}

void write_shared_piece(Panel panel, uint stage, uint mn, uint k, Piece piece)
{
    staged[stage * STAGE + (panel.is_b ? A_SIZE : 0) + staged_index(panel.is_b, mn, k)] =
        convert_piece(panel, piece);
}

// The subgroup's fragments at one k, which have been read but not yet multiplied.
FragmentA a[DOWN];
FragmentB b[ACROSS];

// Multiplies the fragments in a and b, while it reads those at k to replace them.
void multiply_and_read(uint stage, uint k)
{
    uvec2 corner = part_corner();
    uint a_first = stage * STAGE + staged_index(false, corner.x, 0);
    uint b_first = stage * STAGE + A_SIZE + staged_index(true, corner.y, 0);

    FragmentA next_a[DOWN];
    EACH_DOWN coopMatLoad(next_a[i], staged, a_first + staged_index(false, i * FRAGMENT_M, k),
                          A_ROW, bool(A_K_MAJOR) ? ROW_MAJOR : COLUMN_MAJOR);
    EACH_ACROSS {
        EACH_DOWN sums[i][j] = coopMatMulAdd(a[i], b[j], sums[i][j]);
        coopMatLoad(b[j], staged, b_first + staged_index(true, j * FRAGMENT_N, k), B_ROW,
                    bool(B_K_MAJOR) ? COLUMN_MAJOR : ROW_MAJOR);
    }
    a = next_a;
}

// The main loop is software-pipelined. The next step's loads are in flight while this one is
// multiplied, and a step's last fragments are multiplied after its barrier, while the next step's
// first are read. The fragments therefore start as zeros.
void accumulate(Tile tile)
{
    EACH_DOWN a[i] = FragmentA(0);
    EACH_ACROSS b[j] = FragmentB(0);
    uint stage = 0;
    Pieces pieces = fetch_last(tile);
    for (uint next_k = tile.work.k_begin; next_k <= tile.last_k; next_k += TILE_K) {
        write_shared(tile, stage, pieces);
        barrier();
        if (next_k < tile.last_k)
            pieces = fetch(tile, next_k);
        [[UNROLL_ON_GPU]] for (uint k = 0; k < TILE_K; k += FRAGMENT_K)
            multiply_and_read(stage, k);
        if (STAGES == 1)
            barrier();
        stage ^= STAGES - 1;
    }
    EACH_ACROSS EACH_DOWN sums[i][j] = coopMatMulAdd(a[i], b[j], sums[i][j]);
    if (STAGES > 1)
        barrier();
}

SUM_VECTOR finish_sums(uvec4 bits, uvec2 in_part)
{
#if SUM_IS_INTEGER
    return ivec4(bits);
#else
    return uintBitsToFloat(bits);
#endif
}

void main()
{
    EACH_DOWN EACH_ACROSS sums[i][j] = FragmentSum(0);
    Tile tile = tile_of(tile_corner(group_index()));
    accumulate(tile);
    store_part(tile.work.slice, uvec2(tile.a.first_mn, tile.b.first_mn) + part_corner());
}
