// Sums segments of rows. LANES neighbouring threads share a segment, and each adds up at most
// RUN_LENGTH vectors of it.
#version 460
#include "prelude.glsl"

#define Sum SOURCE_SCALAR

const uint SEGMENT = LANES * 4 * RUN_LENGTH;

// How many lanes can add up without shared memory, and each thread's place. Vulkan does not say
// which invocations a subgroup has, so the place comes from the subgroup where there is one.
#ifdef SUBGROUP_SIZE
const uint CLUSTER = min(LANES, SUBGROUP_SIZE);
#define THREAD (gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID)
#else
const uint CLUSTER = 1;
#define THREAD gl_LocalInvocationIndex
#endif

shared Sum cluster_sums[THREADS / CLUSTER];

// The first of the lanes gets their sum.
Sum add_across_lanes(Sum sum)
{
#ifdef SUBGROUP_SIZE
    [[unroll]] for (uint distance = CLUSTER / 2; distance > 0; distance /= 2)
        sum += subgroupShuffleXor(sum, distance);
#endif
    const uint CLUSTERS = LANES / CLUSTER;
    if (CLUSTERS == 1)
        return sum;

    uint cluster = THREAD / CLUSTER;
    bool leads = THREAD % CLUSTER == 0;
    if (leads)
        cluster_sums[cluster] = sum;
    [[unroll]] for (uint distance = CLUSTERS / 2; distance > 0; distance /= 2) {
        barrier();
        if (leads && cluster % CLUSTERS < distance)
            cluster_sums[cluster] = sum += cluster_sums[cluster + distance];
    }
    return sum;
}

void main()
{
    uint row = group_index() * (THREADS / LANES) + THREAD / LANES;
    uint segment = take_digit(row, params.segments);
    uint lane = THREAD % LANES;
    uint start = segment * SEGMENT;

    SOURCE_VECTOR sums = SOURCE_VECTOR(0);
    if (row < params.rows) {
        uint length = min(params.columns - start, SEGMENT);
        if (length == SEGMENT) {
            // With no branch between them, the loads are all in flight at once.
            [[unroll]] for (uint i = 0; i < RUN_LENGTH; i++)
                sums += load4(0, row, start + (i * LANES + lane) * 4);
        } else {
            for (uint offset = lane * 4; offset < length; offset += LANES * 4)
                sums += load4_padded(0, row, start + offset, params.columns, SOURCE_SCALAR(0));
        }
    }

    Sum sum = add_across_lanes((sums.x + sums.y) + (sums.z + sums.w));
    if (lane == 0 && row < params.rows)
        store(0, row, segment, sum);
}
