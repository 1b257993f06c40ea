// An all-reduce (sum or max) over the LANES threads that hold one row: by shuffles within a
// subgroup, and through shared memory between subgroups.
//
// A row's lanes are adjacent threads. With SIDE_BY_SIDE, adjacent threads hold adjacent rows
// instead, and a row's lanes are SPACING apart.

const uint ROWS = THREADS / LANES; // In a workgroup.
const uint SPACING = SIDE_BY_SIDE != 0 ? ROWS : 1;

// A row's lanes are spread over FAR subgroups, with NEAR of them in each. Vulkan does not say how
// invocations map to subgroups, so the thread index is derived from the subgroup's.
#ifdef SUBGROUP_SIZE
const uint NEAR = clamp(SUBGROUP_SIZE / SPACING, 1, LANES);
#define THREAD (gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID)
#else
const uint NEAR = 1;
#define THREAD gl_LocalInvocationIndex
#endif
const uint FAR = LANES / NEAR;

uint lane() { return THREAD / SPACING % LANES; }
uint row_in_group() { return SIDE_BY_SIDE != 0 ? THREAD % ROWS : THREAD / LANES; }

// Each all-reduce in a kernel has its own slot of shared memory, which saves it a second barrier.
shared Real exchanged[EXCHANGES][FAR > 1 ? THREADS : 1];

precise Real combine(Real a, Real b, bool largest) { return largest ? max(a, b) : a + b; }

Real combine_near(Real value, bool largest, uint lanes)
{
#ifdef SUBGROUP_SIZE
    [[unroll]] for (uint distance = 1; distance < lanes; distance *= 2)
        value = combine(value, subgroupShuffleXor(value, distance * SPACING), largest);
#endif
    return value;
}

// An all-reduce is post(), await_posts() and collect(). Several of them can share the barrier in
// the middle.
Real post(Real value, bool largest, uint exchange)
{
    value = combine_near(value, largest, NEAR);
    if (FAR > 1)
        exchanged[exchange][THREAD] = value;
    return value;
}

void await_posts()
{
    if (FAR > 1)
        barrier();
}

// `value` is what post() returned. All of a row's lanes get the same bits.
Real collect(Real value, bool largest, uint exchange)
{
    if (FAR > 1) {
        // The lanes of each subgroup divide the FAR posted values between them, and then shuffle.
        const uint READERS = min(NEAR, FAR);
        uint first = THREAD - lane() * SPACING + lane() % READERS * (NEAR + 1) * SPACING;
        value = exchanged[exchange][first];
        [[unroll]] for (uint i = READERS; i < FAR; i += READERS)
            value = combine(value, exchanged[exchange][first + i * NEAR * SPACING], largest);
        value = combine_near(value, largest, READERS);
    }
    return value;
}

// Every thread must call this.
Real combine_lanes(Real value, bool largest, uint exchange)
{
    value = post(value, largest, exchange);
    await_posts();
    return collect(value, largest, exchange);
}

Real lanes_sum(Real value, uint exchange) { return combine_lanes(value, false, exchange); }
Real lanes_max(Real value, uint exchange) { return combine_lanes(value, true, exchange); }
