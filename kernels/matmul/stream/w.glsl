// The main loop of a streaming kernel, which loads each block of w and gives it to add_block().
//
// A block is one piece from each of its rows if w is K-major, and otherwise one for each of its k.
// If w is quantised, each *run* of RUN elements in a piece has one scale.

const uint W_PIECES = bool(W_K_MAJOR) ? BLOCK_ROWS : BLOCK_K;
const uint RUNS = BLOCK_K / RUN;

// Elements past the last k are zero, and so are their scales. Rows past the last hold anything.
struct Block {
    Piece pieces[W_PIECES];
    uvec2 scales[BLOCK_ROWS][RUNS]; // Their bits.
};

struct FetchedBlock {
    Fetched pieces[W_PIECES];
    uvec2 scales[BLOCK_ROWS][RUNS];
};

#if W_K_MAJOR
#define w_element(block, row, k) PASTE(element_, W_DTYPE)(block.pieces[row], k)
#else
#define w_element(block, row, k) PASTE(element_, W_DTYPE)(block.pieces[k], row)
#endif
#define w_scale(block, row, k)                                                                     \
    PASTE(element_, SCALE_DTYPE)(Piece(block.scales[row][(k) / RUN], 0, 0), 0)

// The kernel defines this. All of a subgroup's lanes call it together, and k is their first.
void add_block(Block block, uint k);

FetchedBlock fetch_block(uint first_row, uint k)
{
    FetchedBlock block;
    uint first = w_offset(work.batch, 0, 0);
    [[unroll]] for (uint i = 0; i < W_PIECES; i++) {
#if W_K_MAJOR
        uint offset = min(first_row + i, params.w_count - 1) * params.w_stride + W_BYTES_OF(k);
        uint count = left_until(k, work.k_end);
#else
        uint offset = (k + i) * params.w_stride + W_BYTES_OF(first_row);
        uint count = k + i < work.k_end ? left_until(first_row, params.w_count) : 0;
#endif
        block.pieces[i] =
            fetch_piece(params.w + (first + offset), W_PIECE_BYTES, bool(W_ALIGNED), W_BYTES_OF(count));
    }
#ifdef SCALE_DTYPE
    [[unroll]] for (uint i = 0; i < BLOCK_ROWS; i++) {
        uint row = scale_offset(work.batch, 0, 0) +
                   min(first_row + i, params.w_count - 1) * params.scale_stride;
        [[unroll]] for (uint run = 0; run < RUNS; run++) {
            uint offset = row + divide(k + run * RUN, params.group) * SCALE_BYTES;
            block.scales[i][run] = uvec2(0);
            if (k + run * RUN < work.k_end)
                block.scales[i][run] = load_aligned(params.scale + offset, SCALE_BYTES).xy;
        }
    }
#endif
    return block;
}

Block finish_block(FetchedBlock fetched)
{
    Block block;
    [[unroll]] for (uint i = 0; i < W_PIECES; i++)
        block.pieces[i] = finish_piece(fetched.pieces[i], W_PIECE_BYTES, bool(W_ALIGNED));
    block.scales = fetched.scales;
    return block;
}

// Each lane keeps IN_FLIGHT blocks on their way from memory, which it first asks for before x is
// staged.
void stream_w()
{
    const uint STRIDE = ALONG * BLOCK_K;
    uint part_first = work.w_first + (gl_SubgroupID >> params.sharers_log2) * PART_ROWS;
    uint first_row = part_first + lane_across() * BLOCK_ROWS;
    uint own_k = lane_along() * BLOCK_K;
    uint step = IN_FLIGHT * STRIDE << params.sharers_log2;
    uint sharer = gl_SubgroupID & (1u << params.sharers_log2) - 1;
    uint k = part_first < params.w_count ? work.k_begin + sharer * IN_FLIGHT * STRIDE : work.k_end;

    FetchedBlock blocks[IN_FLIGHT];
    [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++)
        blocks[i] = fetch_block(first_row, k + i * STRIDE + own_k);
    stage_x();
    [[dont_unroll]] for (; k < work.k_end; k += step) {
        [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++)
            add_block(finish_block(blocks[i]), k + i * STRIDE);
        [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++)
            blocks[i] = fetch_block(first_row, k + step + i * STRIDE + own_k);
    }
}
