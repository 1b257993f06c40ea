// Multiplies f16 or bf16 matrices on tensor cores. Each subgroup keeps PART_M x PART_N sums, in
// f32, as fragments of the device's own size: FRAGMENT_M x FRAGMENT_N, summed FRAGMENT_K at a time.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "prelude.glsl"

#if IS_BF16
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#else
#define Element float16_t
#endif

#define PIECE 8
#define Piece uvec4
#include "matmul/tile.glsl"

#define FragmentA coopmat<Element, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_K, gl_MatrixUseA>
#define FragmentB coopmat<Element, gl_ScopeSubgroup, FRAGMENT_K, FRAGMENT_N, gl_MatrixUseB>
#define FragmentSum \
    coopmat<float, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_N, gl_MatrixUseAccumulator>
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COLUMN_MAJOR gl_CooperativeMatrixLayoutColumnMajor

// Panels keep the order that they have in memory, as fragments load from either. A row has an odd
// number of pieces, so that the rows of a fragment fall in different banks.
const uint A_ROW = (bool(A_ALONG_K) ? TILE_K : TILE_M) / PIECE + 1;
const uint B_ROW = (bool(B_ALONG_K) ? TILE_K : TILE_N) / PIECE + 1;
const uint A_SIZE = A_ROW * (bool(A_ALONG_K) ? TILE_M : TILE_K);
const uint B_SIZE = B_ROW * (bool(B_ALONG_K) ? TILE_N : TILE_K);

// Afterwards the same memory takes a fragment of sums from each subgroup, four to a piece.
const uint SUM_ROW = FRAGMENT_N / 4;
const uint SUM_SIZE = FRAGMENT_M * SUM_ROW;
shared Piece staged[max(A_SIZE + B_SIZE, THREADS / SUBGROUP_SIZE * SUM_SIZE)];

const uint DOWN = PART_M / FRAGMENT_M;
const uint ACROSS = PART_N / FRAGMENT_N;
FragmentSum sums[DOWN][ACROSS];

// This subgroup's first row and column in the tile.
uvec2 part_corner()
{
    const uint parts_across = TILE_N / PART_N;
    return uvec2(gl_SubgroupID / parts_across * PART_M, gl_SubgroupID % parts_across * PART_N);
}

// A piece's place in its panel.
uint staged_index(bool is_b, uint line, uint k)
{
    uint row = is_b ? B_ROW : A_ROW;
    bool along_k = bool(is_b ? B_ALONG_K : A_ALONG_K);
    return along_k ? line * row + k / PIECE : k * row + line / PIECE;
}

Piece load_piece(uint64_t address, uint index)
{
    return load4_u32(address, index / 2);
}

Piece gather_piece(uint64_t address, uint count)
{
    Piece piece = Piece(0);
    [[unroll]] for (uint i = 0; i < PIECE; i++)
        if (i == 0 || i < count)
            piece[i / 2] |= load_u16(address, i) << (i % 2 * 16);
    return piece;
}

// There is one stage: with two, fewer workgroups share a multiprocessor, which costs more.
void stash_piece(Panel panel, bool is_b, uint stage, uint line, uint k, Piece piece)
{
    staged[(is_b ? A_SIZE : 0) + staged_index(is_b, line, k)] = piece;
}

void add_products(uint k)
{
    uvec2 corner = part_corner();
    uint a_first = staged_index(false, corner.x, 0);
    uint b_first = A_SIZE + staged_index(true, corner.y, 0);

    FragmentA a[DOWN];
    [[unroll]] for (uint i = 0; i < DOWN; i++)
        coopMatLoad(a[i], staged, a_first + staged_index(false, i * FRAGMENT_M, k), A_ROW,
                    bool(A_ALONG_K) ? ROW_MAJOR : COLUMN_MAJOR);
    [[unroll]] for (uint j = 0; j < ACROSS; j++) {
        FragmentB b;
        coopMatLoad(b, staged, b_first + staged_index(true, j * FRAGMENT_N, k), B_ROW,
                    bool(B_ALONG_K) ? COLUMN_MAJOR : ROW_MAJOR);
        [[unroll]] for (uint i = 0; i < DOWN; i++)
            sums[i][j] = coopMatMulAdd(a[i], b, sums[i][j]);
    }
}

// The next step's loads are in flight while this one is multiplied.
void accumulate(Tile tile)
{
    Pieces pieces = fetch_last(tile);
    for (uint next_k = tile.work.k_begin; next_k <= tile.last_k; next_k += TILE_K) {
        stash(tile, 0, pieces);
        barrier();
        if (next_k < tile.last_k)
            pieces = fetch(tile, next_k);
        [[UNROLL_ON_GPU]] for (uint k = 0; k < TILE_K; k += FRAGMENT_K)
            add_products(k);
        barrier();
    }
}

// Which lane holds which element of a fragment is the driver's secret, so it goes by shared memory.
void store_fragment(FragmentSum fragment, uint slice, uvec2 corner)
{
    uint base = gl_SubgroupID * SUM_SIZE;
    coopMatStore(fragment, staged, base, SUM_ROW, ROW_MAJOR);
    subgroupBarrier();
    [[UNROLL_ON_GPU]] for (uint first = 0; first < SUM_SIZE; first += SUBGROUP_SIZE) {
        uint i = first + gl_SubgroupInvocationID;
        uint row = corner.x + i / SUM_ROW;
        if ((SUM_SIZE % SUBGROUP_SIZE == 0 || i < SUM_SIZE) && row < params.m)
            store4(slice, row, corner.y + i % SUM_ROW * 4, uintBitsToFloat(staged[base + i]));
    }
    subgroupBarrier();
}

void main()
{
    [[unroll]] for (uint i = 0; i < DOWN; i++)
        [[unroll]] for (uint j = 0; j < ACROSS; j++)
            sums[i][j] = FragmentSum(0);

    Tile tile = tile_of(tile_corner(group_index()));
    accumulate(tile);

    uvec2 corner = uvec2(tile.a.first_line, tile.b.first_line) + part_corner();
    [[unroll]] for (uint i = 0; i < DOWN; i++)
        [[unroll]] for (uint j = 0; j < ACROSS; j++)
            store_fragment(sums[i][j], tile.work.slice,
                           corner + uvec2(i * FRAGMENT_M, j * FRAGMENT_N));
}
