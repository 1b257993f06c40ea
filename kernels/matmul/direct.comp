// Multiplies a few lines of one operand by 32 of the other, straight from memory, with a workgroup's
// threads spread along k. This is for vectors, a few rows and small results, where the tiles of
// matmul/fma.comp would be too few to keep the device busy.
#version 460
#include "prelude.glsl"

#include "matmul/order.glsl"
#include "matmul/work.glsl"

const bool A_IS_NARROW = TILE_M <= TILE_N;
const uint NARROW = min(TILE_M, TILE_N);
const uint ACROSS = max(TILE_M, TILE_N) / 4; // Threads side by side, each with four wide lines.
const uint STEP = THREADS / ACROSS * 4;
const uint SUBGROUPS = THREADS / SUBGROUP_SIZE;

shared SUM_VECTOR partials[SUBGROUPS][NARROW * ACROSS];

// The first two members are constants, and the choices made by them cost nothing.
struct Lines {
    bool along_k;
    bool aligned;
    uint64_t address;
    uint stride;
    uint first;
    uint count; // In the whole matrix.
};

// Four lines, at four neighbouring k.
#define Block SUM_VECTOR[4]

// Four neighbours in memory. A line past the matrix's edge repeats the last, as it is never stored.
// Past k_end, which k itself is under, there are zeros.
SUM_VECTOR load_run(Lines lines, uint line, uint k, uint i, uint k_end)
{
    if (lines.aligned && lines.along_k)
        return load4_operand(lines.address, min(line + i, lines.count - 1) * lines.stride + k);
    SUM_VECTOR run;
    if (lines.aligned) {
        run = load4_operand(lines.address, min(k + i, k_end - 1) * lines.stride + min(line, lines.count - 4));
        return k + i < k_end ? run : SUM_VECTOR(0);
    }
    [[unroll]] for (uint j = 0; j < 4; j++) {
        uvec2 at = uvec2(line, k) + (lines.along_k ? uvec2(i, j) : uvec2(j, i));
        uvec2 inside = min(at, uvec2(lines.count, k_end) - 1);
        SUM_SCALAR value = load_operand(lines.address, lines.along_k ? inside.x * lines.stride + inside.y
                                                                     : inside.y * lines.stride + inside.x);
        run[j] = at.y < k_end ? value : 0;
    }
    return run;
}

Block load_block(Lines lines, uint line, uint k, uint k_end)
{
    Block runs, block;
    [[unroll]] for (uint i = 0; i < 4; i++)
        runs[i] = load_run(lines, lines.first + line, k, i, k_end);
    [[unroll]] for (uint i = 0; i < 4; i++)
        block[i] = lines.along_k ? runs[i] : SUM_VECTOR(runs[0][i], runs[1][i], runs[2][i], runs[3][i]);
    return block;
}

SUM_VECTOR sums[NARROW]; // For each narrow line, with this thread's four wide ones.

void add_products(uint line, Block narrow, Block wide)
{
    [[unroll]] for (uint i = 0; i < min(NARROW, 4); i++)
        [[unroll]] for (uint k = 0; k < 4; k++)
            sums[line + i] = fma(SUM_VECTOR(narrow[i][k]), SUM_VECTOR(wide[0][k], wide[1][k], wide[2][k], wide[3][k]),
                                 sums[line + i]);
}

// The wide operand comes from far memory, so it is asked for a step ahead.
void accumulate(Work work, Lines narrow, Lines wide)
{
    uint own_line = gl_SubgroupInvocationID % ACROSS * 4;
    uint k = work.k_begin + (gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID) / ACROSS * 4;
    if (k >= work.k_end)
        return;
    Block next = load_block(wide, own_line, k, work.k_end);
    for (; k < work.k_end; k += STEP) {
        Block block = next;
        if (k + STEP < work.k_end)
            next = load_block(wide, own_line, k + STEP, work.k_end);
        [[unroll]] for (uint line = 0; line < NARROW; line += 4)
            add_products(line, load_block(narrow, line, k, work.k_end), block);
    }
}

void store_sums(uvec3 corner, uint index, SUM_VECTOR sum)
{
    uvec2 at = uvec2(index / ACROSS, index % ACROSS * 4);
    at = corner.yz + (A_IS_NARROW ? at : at.yx);
    if (A_IS_NARROW) {
        if (at.x < params.m)
            store4(corner.x, at.x, at.y, sum);
        return;
    }
    [[dont_unroll]] for (uint row = at.x; row < min(at.x + 4, params.m) && at.y < params.n; row++, sum = sum.yzwx)
        store(corner.x, row, at.y, sum.x);
}

// Adds up the threads' sums in a fixed order: within each subgroup, and then across them.
void join_and_store(uvec3 corner)
{
    [[unroll]] for (uint line = 0; line < NARROW; line++) {
        [[unroll]] for (uint lanes = ACROSS; lanes < SUBGROUP_SIZE; lanes *= 2)
            sums[line] += subgroupShuffleXor(sums[line], lanes);
        if (gl_SubgroupInvocationID < ACROSS)
            partials[gl_SubgroupID][line * ACROSS + gl_SubgroupInvocationID] = sums[line];
    }
    barrier();
    for (uint index = gl_LocalInvocationID.x; index < NARROW * ACROSS; index += THREADS) {
        SUM_VECTOR sum = partials[0][index];
        [[unroll]] for (uint i = 1; i < SUBGROUPS; i++)
            sum += partials[i][index];
        store_sums(corner, index, sum);
    }
}

void main()
{
    uvec3 corner = tile_corner(group_index());
    Work work = work_of(corner.x);
    // A tile of one line may start anywhere, so runs across its lines are not aligned.
    Lines a = Lines(bool(A_ALONG_K), bool(A_ALIGNED) && (bool(A_ALONG_K) || TILE_M > 1), work.a, params.a_stride,
                    corner.y, params.m);
    Lines b = Lines(bool(B_ALONG_K), bool(B_ALIGNED) && (bool(B_ALONG_K) || TILE_N > 1), work.b, params.b_stride,
                    corner.z, params.n);
    [[unroll]] for (uint line = 0; line < NARROW; line++)
        sums[line] = SUM_VECTOR(0);
    if (A_IS_NARROW)
        accumulate(work, a, b);
    else
        accumulate(work, b, a);
    join_and_store(corner);
}
