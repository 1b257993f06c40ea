// The streaming kernel that uses tensor cores. matmul/stream/work.glsl defines the terms.
//
// w is the a of lib/fragment.glsl, and x is its b. A sum may take k in any order, and the rows of w
// may be in any order too. So each lane puts the blocks that it has loaded into its own elements of
// the fragments, and w never goes through shared memory or between lanes.
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "prelude.glsl"

#include "lib/fragment.glsl"
#include "matmul/stream/pieces.glsl"
#include "matmul/stream/work.glsl"
#include "matmul/stream/x.glsl"

#include "matmul/stream/join.glsl"
#include "matmul/stream/w.glsl"

#include "matmul/stream/octets.glsl"

// A lane fills a fragment from one octet of each of its LANE_ROWS rows, and takes as many steps to
// use them up.
uvec4 words_of(Octet rows[LANE_ROWS], uint step)
{
    uvec4 words;
    [[unroll]] for (uint i = 0; i < 4; i++) {
#if WORDS_ARE_PAIRS
        words[i] = rows[i / 2][2 * step + i % 2];
#else
        words[i] = pair_of(rows[2 * i], step, rows[2 * i + 1], step);
#endif
    }
    return words;
}

// Lavapipe takes many seconds to compile all the steps of a block.
#if WORDS_ARE_PAIRS
#define UNROLL_STEPS unroll
#else
#define UNROLL_STEPS dont_unroll
#endif

const uint W_FRAGMENTS = BLOCK_ROWS / LANE_ROWS;
const uint X_FRAGMENTS = (X_ROWS + FRAGMENT - 1) / FRAGMENT;
const uint X_SLOTS = X_ROWS * LANE_ROWS / FRAGMENT; // The rows of x that a lane loads.
#define PartSums FragmentSum[W_FRAGMENTS][X_FRAGMENTS]

PartSums zeros()
{
    PartSums sums;
    [[unroll]] for (uint f = 0; f < W_FRAGMENTS; f++)
        [[unroll]] for (uint j = 0; j < X_FRAGMENTS; j++)
            sums[f][j] = FragmentSum(0);
    return sums;
}

PartSums sums;

// `k` is the octets' place in the block.
void add_octets(Block block, uint k, inout PartSums to)
{
    Fetched fetched[X_SLOTS];
    [[unroll]] for (uint slot = 0; slot < X_SLOTS; slot++)
        fetched[slot] =
            fetch_x(slot / LANE_ROWS * FRAGMENT + lane_row(slot % LANE_ROWS), block.k + k);
    Octet x[X_FRAGMENTS][LANE_ROWS];
    [[unroll]] for (uint slot = 0; slot < X_FRAGMENTS * LANE_ROWS; slot++)
        x[slot / LANE_ROWS][slot % LANE_ROWS] =
            slot < X_SLOTS ? x_octet(finish_x(fetched[slot % X_SLOTS])) : Octet(0);

    [[unroll]] for (uint f = 0; f < W_FRAGMENTS; f++) {
        Octet w[LANE_ROWS];
        [[unroll]] for (uint i = 0; i < LANE_ROWS; i++)
            w[i] = w_octet(block, f * LANE_ROWS + i, k);
        [[UNROLL_STEPS]] for (uint step = 0; step < LANE_ROWS; step++)
            [[unroll]] for (uint j = 0; j < X_FRAGMENTS; j++)
                to[f][j] = coopMatMulAdd(fragment_a(words_of(w, step)),
                                         fragment_b(words_of(x[j], step)), to[f][j]);
    }
}

// Whether element i of a fragment of sums is for one of x's rows. Where only half are, leaving out
// the others lets the compiler drop the instructions that compute them.
#define is_wanted(i) (X_ROWS >= FRAGMENT || ((i) & 2) == 0)

void add_block(Block block)
{
#if SCALES_SUMS
    // A lane's sums are for the rows of its own block, whose scales it has.
    PartSums unscaled = zeros();
    [[unroll]] for (uint k = 0; k < BLOCK_K; k += 8)
        add_octets(block, k, unscaled);
    [[unroll]] for (uint f = 0; f < W_FRAGMENTS; f++)
        [[unroll]] for (uint j = 0; j < X_FRAGMENTS; j++)
            [[unroll]] for (uint i = 0; i < LANE_ELEMENTS; i++)
                if (is_wanted(i))
                    sums[f][j][i] +=
                        unscaled[f][j][i] * w_scale(block, f * LANE_ROWS + lane_row_of(i), 0);
#else
    [[unroll]] for (uint k = 0; k < BLOCK_K; k += 8)
        add_octets(block, k, sums);
#endif
}

void share_sums(uint pass)
{
    [[unroll]] for (uint f = 0; f < W_FRAGMENTS; f++) {
        uint w_row = lane_across() * BLOCK_ROWS + f * LANE_ROWS;
        [[unroll]] for (uint j = 0; j < X_FRAGMENTS; j++)
            [[unroll]] for (uint i = 0; i < LANE_ELEMENTS; i++)
                if (is_wanted(i))
                    share_sum(pass, j * FRAGMENT + fragment_column(i), w_row + lane_row_of(i),
                              sums[f][j][i]);
    }
}

void main()
{
    sums = zeros();
    find_work();
    stream_w();
    join_and_store();
}
