// Multiplies matrices with plain multiply-adds. A thread keeps PART_M x PART_N sums in registers.
#version 460
#include "prelude.glsl"

#define PIECE 4
#define Piece SUM_VECTOR
#include "matmul/tile.glsl"
#ifdef IS_FALLBACK
#include "matmul/fallback.glsl"
#endif

// Shared memory holds each panel as [k][line], so that a thread reads four lines in one load. The
// extra piece in each row puts the writes of a panel that is being transposed into different banks.
const uint A_ROW = TILE_M / PIECE + 1;
const uint B_ROW = TILE_N / PIECE + 1;
const uint STAGE = TILE_K * (A_ROW + B_ROW);
#if OPERAND_BYTES == 8
// A load brings 16 bytes, and neighbours' must be next to each other to fall in different banks.
shared dvec2 staged[2][2 * STAGE];
#define STAGED_ELEMENT(index, i) staged[(i) / 2][index][(i) % 2]
#define READ_STAGED(index) Piece(staged[0][index], staged[1][index])
#define WRITE_STAGED(index, piece) staged[0][index] = piece.xy, staged[1][index] = piece.zw
#else
shared Piece staged[2 * STAGE];
#define STAGED_ELEMENT(index, i) staged[index][i]
#define READ_STAGED(index) staged[index]
#define WRITE_STAGED(index, piece) staged[index] = piece
#endif

// Neighbouring threads form a block that reads few distinct pieces, with a thread's own pieces a
// block's width apart so that those reads fall in different banks. A block has 32 threads, as most
// subgroups do, but this is only a numbering: it is right for subgroups of any size.
const uint BLOCK_N = min(8, TILE_N / PART_N);
const uint BLOCK_M = min(32 / BLOCK_N, TILE_M / PART_M);

Piece sums[PART_M][PART_N / PIECE];

// The first of this thread's pieces in a row of each panel.
uvec2 first_pieces()
{
    const uint blocks_across = TILE_N / PART_N / BLOCK_N;
    uint block = gl_LocalInvocationID.x / (BLOCK_M * BLOCK_N);
    uint lane = gl_LocalInvocationID.x % (BLOCK_M * BLOCK_N);
    // Each four lanes form a square, since shared memory serves pairs that read one piece together.
    uvec2 in_block = uvec2(lane / (2 * BLOCK_N) * 2 + lane % 2, lane / 2 % BLOCK_N);
    uvec2 block_size = uvec2(BLOCK_M * PART_M, BLOCK_N * PART_N) / PIECE;
    return uvec2(block / blocks_across, block % blocks_across) * block_size + in_block;
}

uint staged_row(bool is_b, uint stage, uint k)
{
    return stage * STAGE + (is_b ? TILE_K * A_ROW + k * B_ROW : k * A_ROW);
}

Piece load_piece(uint64_t address, uint index)
{
    return load4_operand(address, index);
}

Piece gather_piece(uint64_t address, uint count)
{
    Piece piece = Piece(0);
    [[unroll]] for (uint i = 0; i < PIECE; i++)
        if (i == 0 || i < count)
            piece[i] = load_operand(address, i);
    return piece;
}

void stash_piece(Panel panel, bool is_b, uint stage, uint line, uint k, Piece piece)
{
    if (panel.along_k) {
        [[unroll]] for (uint i = 0; i < PIECE; i++)
            STAGED_ELEMENT(staged_row(is_b, stage, k + i) + line / PIECE, line % PIECE) = piece[i];
    } else {
        WRITE_STAGED(staged_row(is_b, stage, k) + line / PIECE, piece);
    }
}

// A thread's elements of a and b at one k.
struct Factors {
    Piece a[PART_M / PIECE];
    Piece b[PART_N / PIECE];
};

Factors read_factors(uint stage, uint k)
{
    uvec2 first = first_pieces();
    Factors factors;
    [[unroll]] for (uint i = 0; i < PART_M / PIECE; i++)
        factors.a[i] = READ_STAGED(staged_row(false, stage, k) + first.x + i * BLOCK_M);
    [[unroll]] for (uint j = 0; j < PART_N / PIECE; j++)
        factors.b[j] = READ_STAGED(staged_row(true, stage, k) + first.y + j * BLOCK_N);
    return factors;
}

// Goes down one column and up the next, so that each multiply-add can reuse an operand of the last.
void add_products(Factors factors)
{
    // Ending on != leaves the unrolling to the driver. shaderc would take seconds over it.
    [[unroll]] for (uint j = 0; j != PART_N; j++) {
        [[unroll]] for (uint turn = 0; turn < PART_M; turn++) {
            uint i = j % 2 == 0 ? turn : PART_M - 1 - turn;
            sums[i][j / PIECE][j % PIECE] =
                fma(factors.a[i / PIECE][i % PIECE], factors.b[j / PIECE][j % PIECE],
                    sums[i][j / PIECE][j % PIECE]);
        }
    }
}

// Given a stage's first factors, adds the products at every k but the last, and returns that one's.
Factors add_all_but_last(uint stage, Factors factors)
{
    [[UNROLL_ON_GPU]] for (uint k = 1; k != TILE_K; k++) {
        Factors next = read_factors(stage, k);
        add_products(factors);
        factors = next;
    }
    return factors;
}

// Everything is asked for a turn before it is needed: the next step's pieces from memory, and the
// next k's factors from shared memory. So a step's last products are added behind its barrier. The
// final step is outside the loop as a branch in there costs some layouts a sixth of their speed.
void accumulate(Tile tile)
{
    uint stage = 0;
    stash(tile, stage, fetch_last(tile));
    barrier();
    Factors first = read_factors(stage, 0);

    for (uint next_k = tile.work.k_begin; next_k < tile.last_k; next_k += TILE_K) {
        Pieces pieces = fetch(tile, next_k);
        Factors last = add_all_but_last(stage, first);
        stage ^= 1;
        stash(tile, stage, pieces);
        barrier();
        first = read_factors(stage, 0);
        add_products(last);
    }
    add_products(add_all_but_last(stage, first));
}

void main()
{
    uvec3 corner = tile_corner(group_index());
#ifdef IS_FALLBACK
    if (packing_suffices(corner.x, corner.y, corner.z))
        return;
#endif
    [[unroll]] for (uint i = 0; i < PART_M; i++)
        [[unroll]] for (uint j = 0; j < PART_N / PIECE; j++)
            sums[i][j] = Piece(0);

    Tile tile = tile_of(corner);
    accumulate(tile);

    uvec2 first = uvec2(tile.a.first_line, tile.b.first_line) + first_pieces() * PIECE;
    [[unroll]] for (uint i = 0; i < PART_M; i++) {
        uint row = first.x + i / PIECE * PIECE * BLOCK_M + i % PIECE;
        if (row < params.m) {
            [[unroll]] for (uint j = 0; j < PART_N / PIECE; j++)
                store4(tile.work.slice, row, first.y + j * PIECE * BLOCK_N, sums[i][j]);
        }
    }
}
