// The part of matmul/pack.comp that brings each line into f16's range, splits it into PARTS, and
// notes how much that lost. matmul/fallback.glsl says what the notes are for.

#include "matmul/accuracy.glsl"

const uint INFINITY_BITS = 0x7f800000u;

// For each line: the bits of its largest magnitude, which order as integers do, with NaN on top.
shared uint largest[FRAGMENT];
shared uint debts[FRAGMENT];
shared uint lossy;

uint line_of(uint element)
{
    return run_start().x + (bool(ALONG_K) ? 0 : element);
}

// Folds each lane's words into those of their lines. Lanes that share lines meet first, which leaves
// few atomics.
#define GATHER(lines, words, combine, atomic)                                                      \
    [[unroll]] for (uint i = 0; i < 8; i++) {                                                      \
        uint word = words[i / 4][i % 4];                                                           \
        [[unroll]] for (uint lanes = RUNS_ACROSS; !bool(ALONG_K) && lanes < SUBGROUP_SIZE; lanes *= 2) \
            word = combine(word, subgroupShuffleXor(word, lanes));                                 \
        if (bool(ALONG_K) || gl_SubgroupInvocationID < RUNS_ACROSS)                                \
            atomic(lines[line_of(i)], word);                                                       \
    }
#define ADD(a, b) ((a) + (b))

void find_largest()
{
    RunWords most = RunWords(uvec4(0), uvec4(0));
    FOR_EACH_RUN(0, params.steps, EACH_HALF most[h] = max(most[h], floatBitsToUint(run[h]) & 0x7fffffffu))
    GATHER(largest, most, max, atomicMax)
}

// The power of two to divide a line by, to bring its largest to between 2^14 and 2^15.
int exponent_of(uint line)
{
    return max(int(largest[line] >> 23) - 127 - 14, -126);
}

vec4 round4_f16(vec4 v)
{
    return vec4(round_f16(v.x), round_f16(v.y), round_f16(v.z), round_f16(v.w));
}

void pack_run(uint64_t address, uint step, Run run, Run scales, inout RunWords debt, inout bool any_tiny)
{
    Run high, low;
    EACH_HALF {
        precise vec4 x = run[h] * scales[h];
        high[h] = round4_f16(x);
        precise vec4 rest = x - high[h];
        low[h] = round4_f16(rest);

        // Not x, which is 0 too where the scaling underflowed.
        uvec4 tiny = uvec4(lessThan(abs(x), vec4(TINY))) & uvec4(notEqual(run[h], vec4(0)));
        if (step < params.steps)
            debt[h] += uvec4(lessThan(abs(x), vec4(LARGE))) + tiny * TINY_DEBT;
        any_tiny = any_tiny || tiny != uvec4(0);
    }
    store_fragment(address, step, high);
    if (PARTS == 2)
        store_fragment(address + FRAGMENT_BYTES, step, low);
}

void store_notes(uint row)
{
    uint line = gl_LocalInvocationID.x;
    if (line < FRAGMENT)
        store_i32(params.packed + params.exponents_offset, row * FRAGMENT + line, exponent_of(line));
    if (line > 0)
        return;

    uint debt = 0;
    bool finite = true;
    for (; line < FRAGMENT; line++) {
        debt = max(debt, largest[line] == 0 ? 0 : debts[line]); // Zeros make no error.
        finite = finite && largest[line] < INFINITY_BITS;
    }
    store_u32(params.packed + params.notes_offset, row, finite ? debt | lossy : HOPELESS);
}

void pack_scaled(uint64_t packed, uint row)
{
    if (gl_LocalInvocationID.x < FRAGMENT)
        largest[gl_LocalInvocationID.x] = debts[gl_LocalInvocationID.x] = 0;
    if (gl_LocalInvocationID.x == 0)
        lossy = 0;
    barrier();
    find_largest();
    barrier();

    Run scales;
    [[unroll]] for (uint i = 0; i < 8; i++)
        scales[i / 4][i % 4] = power_of_two(-exponent_of(line_of(i)));
    RunWords debt = RunWords(uvec4(0), uvec4(0));
    bool any_tiny = false;
    FOR_EACH_RUN(0, params.steps, pack_run(packed, step, run, scales, debt, any_tiny))
    GATHER(debts, debt, ADD, atomicAdd)
    if (any_tiny)
        atomicOr(lossy, LOSSY);
    barrier();
    store_notes(row);
}
