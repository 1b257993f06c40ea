// Brings a and b to shared memory for one TILE_M x TILE_N tile of the result, in steps of TILE_K.
//
// Operands move in pieces of PIECE neighbouring elements. The including kernel defines PIECE, the
// type Piece that holds one, and the three functions declared below.
//
// UNROLL_ON_GPU is `unroll` or `dont_unroll`, as daemon/plan/kernels/matmul/steps.c chooses.

#include "matmul/order.glsl"
#include "matmul/work.glsl"

// A tile's rows of a, or its columns of b. Both are lines that run along k, so the same code loads
// either. The first three members are constants, and the choices made by them cost nothing.
struct Panel {
    uint lines;
    bool along_k; // Neighbours in memory are in one line, rather than at one k.
    bool aligned; // Every piece can be loaded whole, and none crosses the matrix's edge.
    uint64_t address;
    uint stride; // Of the axis that is not contiguous.
    uint first_line;
    uint line_count; // In the whole matrix.
};

struct Tile {
    Work work;
    uint last_k; // Where the last step starts. There is one even if k is empty.
    Panel a;
    Panel b;
};

Piece load_piece(uint64_t address, uint index);
// Loads an element at a time, and gives zeros after the first `count`.
Piece gather_piece(uint64_t address, uint count);
// Puts a piece that starts at this line and k of the panel into a stage of shared memory.
void stash_piece(Panel panel, bool is_b, uint stage, uint line, uint k, Piece piece);

Tile tile_of(uvec3 corner)
{
    Work work = work_of(corner.x);
    uint last_k = work.k_begin + (max(work.k_end - work.k_begin, 1) - 1) / TILE_K * TILE_K;
    return Tile(
        work, last_k,
        Panel(TILE_M, bool(A_ALONG_K), bool(A_ALIGNED), work.a, params.a_stride, corner.y, params.m),
        Panel(TILE_N, bool(B_ALONG_K), bool(B_ALIGNED), work.b, params.b_stride, corner.z, params.n));
}

// Finds this thread's i-th piece of a panel, if it has one. Neighbouring threads take neighbours.
bool find_piece(Panel panel, uint i, out uint line, out uint k)
{
    uint across = (panel.along_k ? TILE_K : panel.lines) / PIECE;
    uint pieces = panel.lines * TILE_K / PIECE;
    uint thread = gl_LocalInvocationID.x;
    // Written so that a compiler sees one place for each thread, and constant steps from it.
    uint fast = thread % across * PIECE;
    uint slow = thread / across + i * (THREADS / across);
    line = panel.along_k ? slow : fast;
    k = panel.along_k ? fast : slow;
    return (i + 1) * THREADS <= pieces || i * THREADS + thread < pieces;
}

// A line past the matrix's edge repeats the last one, as its results are never stored. Past k_end
// there must be zeros, but only a `ragged` step gets there.
Piece fetch_piece(Panel panel, uint i, uint step_k, bool ragged, uint k_end)
{
    uint line, k;
    if (!find_piece(panel, i, line, k) || (ragged && step_k + k >= k_end))
        return Piece(0);

    uint last_line = panel.line_count - (panel.aligned && !panel.along_k ? PIECE : 1);
    line = min(panel.first_line + line, last_line);
    uint index = panel.along_k ? line * panel.stride + k + step_k
                               : line + k * panel.stride + step_k * panel.stride;
    if (panel.aligned)
        return load_piece(panel.address, index);

    uint count = !panel.along_k ? panel.line_count - line : ragged ? k_end - step_k - k : PIECE;
    return gather_piece(panel.address + uint64_t(index) * OPERAND_BYTES, count);
}

const uint A_PIECES = (TILE_M * TILE_K / PIECE + THREADS - 1) / THREADS;
const uint B_PIECES = (TILE_N * TILE_K / PIECE + THREADS - 1) / THREADS;

// A thread's share of one step, held in registers on its way to shared memory.
struct Pieces {
    Piece a[A_PIECES];
    Piece b[B_PIECES];
};

Pieces fetch_step(Tile tile, uint step_k, bool ragged)
{
    Pieces pieces;
    [[UNROLL_ON_GPU]] for (uint i = 0; i < A_PIECES; i++)
        pieces.a[i] = fetch_piece(tile.a, i, step_k, ragged, tile.work.k_end);
    [[UNROLL_ON_GPU]] for (uint i = 0; i < B_PIECES; i++)
        pieces.b[i] = fetch_piece(tile.b, i, step_k, ragged, tile.work.k_end);
    return pieces;
}

// Only the last step can be ragged. A kernel takes it first, so that its loop checks no bounds.
Pieces fetch_last(Tile tile)
{
    return fetch_step(tile, tile.last_k, true);
}

Pieces fetch(Tile tile, uint step_k)
{
    return fetch_step(tile, step_k, false);
}

void stash(Tile tile, uint stage, Pieces pieces)
{
    uint line, k;
    [[UNROLL_ON_GPU]] for (uint i = 0; i < A_PIECES; i++)
        if (find_piece(tile.a, i, line, k))
            stash_piece(tile.a, false, stage, line, k, pieces.a[i]);
    [[UNROLL_ON_GPU]] for (uint i = 0; i < B_PIECES; i++)
        if (find_piece(tile.b, i, line, k))
            stash_piece(tile.b, true, stage, line, k, pieces.b[i]);
}
