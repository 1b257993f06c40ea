// Sorts each segment with a bitonic network in shared memory, and keeps its first 2^run_bits
// entries. A tile holds as many segments as fit. Once the sorted blocks are longer than what is
// kept, only their starts are merged, so a small k costs far less than a full sort.
#version 460
#include "prelude.glsl"

#include "sort/entries.glsl"

shared Key keys[TILE];
shared uint positions[TILE];

Entry get(uint i)
{
    return Entry(keys[i], positions[i]);
}

void put(uint i, Entry entry)
{
    keys[i] = entry.key;
    positions[i] = entry.position;
}

void order(uint low, uint high)
{
    Entry a = get(low);
    Entry b = get(high);
    if (before(b, a)) {
        put(low, b);
        put(high, a);
    }
}

uint low_bits(uint n, uint bits)
{
    return n & ((1u << bits) - 1);
}

// Merges the sorted starts of the two halves of each block of 2^block_bits entries.
void merge_halves(uint block_bits)
{
    uint blocks = TILE >> block_bits;
    uint half_bits = min(block_bits - 1, params.run_bits);
    uint last = (1u << (block_bits - 1)) + (1u << half_bits) - 1;

    // Compare the first half with the second in reverse, which moves the lower entries into the
    // first half. The loop below then sorts the part that is kept.
    for (uint pair = gl_LocalInvocationIndex; pair < blocks << half_bits; pair += THREADS) {
        uint block = pair >> half_bits << block_bits;
        uint i = low_bits(pair, half_bits);
        order(block + i, block + last - i);
    }
    barrier();

    uint kept_bits = min(block_bits, params.run_bits);
    uint pairs = (blocks << kept_bits) / 2;
    for (uint distance = 1u << half_bits >> 1; distance > 0; distance /= 2) {
        for (uint pair = gl_LocalInvocationIndex; pair < pairs; pair += THREADS) {
            uint kept = 2 * pair - (pair & (distance - 1));
            uint i = (kept >> kept_bits << block_bits) + low_bits(kept, kept_bits);
            order(i, i + distance);
        }
        barrier();
    }
}

void main()
{
    uint segments = TILE >> params.segment_bits;
    uint first = group_index() * segments;

    for (uint i = gl_LocalInvocationIndex; i < TILE; i += THREADS) {
        uint row = first + (i >> params.segment_bits);
        uint segment = take_digit(row, params.segments);
        uint column = (segment << params.segment_bits) + low_bits(i, params.segment_bits);
        Entry entry = NO_ENTRY;
        if (row < params.rows && column < params.from_length)
            entry = read_entry(row, column);
        put(i, entry);
    }
    barrier();

    for (uint block_bits = 1; block_bits <= params.segment_bits; block_bits++)
        merge_halves(block_bits);

    for (uint i = gl_LocalInvocationIndex; i < segments << params.run_bits; i += THREADS) {
        uint in_tile = i >> params.run_bits;
        uint rank = low_bits(i, params.run_bits);
        uint row = first + in_tile;
        uint segment = take_digit(row, params.segments);
        if (row < params.rows && rank < run_length(segment))
            write_entry(row, segment, rank, get((in_tile << params.segment_bits) + rank));
    }
}
