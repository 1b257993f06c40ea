// Tiled matmul of f16 or bf16 on tensor cores, for operands that are not packed. Each subgroup
// keeps PART_M x PART_N accumulators in f32, as cooperative matrices (*fragments*) of the device's
// own size, FRAGMENT_M x FRAGMENT_N x FRAGMENT_K. matmul/work.glsl and matmul/tile.glsl define the
// other terms.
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

// A panel has the same major axis in shared memory as in global memory, since coopMatLoad takes
// either. Each row is padded by one piece, so that a fragment's rows fall in different banks.
const uint A_ROW = (bool(A_K_MAJOR) ? TILE_K : TILE_M) / PIECE + 1;
const uint B_ROW = (bool(B_K_MAJOR) ? TILE_K : TILE_N) / PIECE + 1;
const uint A_SIZE = A_ROW * (bool(A_K_MAJOR) ? TILE_M : TILE_K);
const uint B_SIZE = B_ROW * (bool(B_K_MAJOR) ? TILE_N : TILE_K);

// After the main loop the same memory holds one fragment of sums for each subgroup, four to a
// piece.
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

// The index in its panel of the piece that starts at (mn, k).
uint staged_index(bool is_b, uint mn, uint k)
{
    uint row = is_b ? B_ROW : A_ROW;
    bool k_major = bool(is_b ? B_K_MAJOR : A_K_MAJOR);
    return k_major ? mn * row + k / PIECE : k * row + mn / PIECE;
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

// Shared memory is not double-buffered: with two stages fewer workgroups fit on an SM, which is
// slower.
void write_shared_piece(Panel panel, bool is_b, uint stage, uint mn, uint k, Piece piece)
{
    staged[(is_b ? A_SIZE : 0) + staged_index(is_b, mn, k)] = piece;
}

void add_products(uint k)
{
    uvec2 corner = part_corner();
    uint a_first = staged_index(false, corner.x, 0);
    uint b_first = A_SIZE + staged_index(true, corner.y, 0);

    FragmentA a[DOWN];
    [[unroll]] for (uint i = 0; i < DOWN; i++)
        coopMatLoad(a[i], staged, a_first + staged_index(false, i * FRAGMENT_M, k), A_ROW,
                    bool(A_K_MAJOR) ? ROW_MAJOR : COLUMN_MAJOR);
    [[unroll]] for (uint j = 0; j < ACROSS; j++) {
        FragmentB b;
        coopMatLoad(b, staged, b_first + staged_index(true, j * FRAGMENT_N, k), B_ROW,
                    bool(B_K_MAJOR) ? COLUMN_MAJOR : ROW_MAJOR);
        [[unroll]] for (uint i = 0; i < DOWN; i++)
            sums[i][j] = coopMatMulAdd(a[i], b, sums[i][j]);
    }
}

// The next step's loads are in flight while this one is multiplied.
void accumulate(Tile tile)
{
    Pieces pieces = fetch_last(tile);
    for (uint next_k = tile.work.k_begin; next_k <= tile.last_k; next_k += TILE_K) {
        write_shared(tile, 0, pieces);
        barrier();
        if (next_k < tile.last_k)
            pieces = fetch(tile, next_k);
        [[UNROLL_ON_GPU]] for (uint k = 0; k < TILE_K; k += FRAGMENT_K)
            add_products(k);
        barrier();
    }
}

// Which lane holds which element of a fragment is up to the driver, so the sums go through shared
// memory on their way to store4().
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

    uvec2 corner = uvec2(tile.a.first_mn, tile.b.first_mn) + part_corner();
    [[unroll]] for (uint i = 0; i < DOWN; i++)
        [[unroll]] for (uint j = 0; j < ACROSS; j++)
            store_fragment(sums[i][j], tile.work.slice,
                           corner + uvec2(i * FRAGMENT_M, j * FRAGMENT_N));
}
