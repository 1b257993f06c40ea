// The streaming kernel that uses plain multiply-adds. matmul/stream/work.glsl defines the terms.
#version 460
#include "prelude.glsl"

#include "matmul/stream/pieces.glsl"
#include "matmul/stream/work.glsl"
#include "matmul/stream/x.glsl"

#include "matmul/stream/join.glsl"
#include "matmul/stream/w.glsl"

SUM_SCALAR sums[X_ROWS][BLOCK_ROWS];

#ifdef SCALE_DTYPE
// A run is summed as integers times x, and scaled once.
SUM_SCALAR run_sums[X_ROWS][BLOCK_ROWS];

void add_term(Block block, uint x_row, uint w_row, uint k, SUM_SCALAR x)
{
    SUM_SCALAR w = w_element(block, w_row, k);
    SUM_SCALAR sum = k % RUN == 0 ? x * w : fma(x, w, run_sums[x_row][w_row]);
    run_sums[x_row][w_row] = sum;
    if (k % RUN == RUN - 1)
        sums[x_row][w_row] = fma(sum, SUM_SCALAR(w_scale(block, w_row, k)), sums[x_row][w_row]);
}
#else
void add_term(Block block, uint x_row, uint w_row, uint k, SUM_SCALAR x)
{
    sums[x_row][w_row] = fma(x, SUM_SCALAR(w_element(block, w_row, k)), sums[x_row][w_row]);
}
#endif

void add_block(Block block)
{
    [[unroll]] for (uint k = 0; k < BLOCK_K; k += X_PIECE) {
        Fetched fetched[X_ROWS];
        [[unroll]] for (uint row = 0; row < X_ROWS; row++)
            fetched[row] = fetch_x(row, block.k + k);
        [[unroll]] for (uint row = 0; row < X_ROWS; row++) {
            Piece x = finish_x(fetched[row]);
            [[unroll]] for (uint i = 0; i < X_PIECE; i++)
                [[unroll]] for (uint w_row = 0; w_row < BLOCK_ROWS; w_row++)
                    add_term(block, row, w_row, k + i, x_element(x, i));
        }
    }
}

void add_up_lanes()
{
    const uint SPACING = bool(ALONG_FIRST) ? 1 : ACROSS;
    [[unroll]] for (uint row = 0; row < X_ROWS; row++)
        [[unroll]] for (uint w_row = 0; w_row < BLOCK_ROWS; w_row++)
            [[unroll]] for (uint lanes = 1; lanes < ALONG; lanes *= 2)
                sums[row][w_row] += subgroupShuffleXor(sums[row][w_row], lanes * SPACING);
}

void share_sums(uint pass)
{
    if (lane_along() != 0)
        return;
    [[unroll]] for (uint row = 0; row < X_ROWS; row++)
        [[unroll]] for (uint w_row = 0; w_row < BLOCK_ROWS; w_row++)
            share_sum(pass, row, lane_across() * BLOCK_ROWS + w_row, sums[row][w_row]);
}

void main()
{
    [[unroll]] for (uint row = 0; row < X_ROWS; row++)
        [[unroll]] for (uint w_row = 0; w_row < BLOCK_ROWS; w_row++)
            sums[row][w_row] = 0;
    find_work();
    stream_w();
    add_up_lanes();
    join_and_store();
}
