// Shares values among the LANES threads that hold one row. A row's lanes are neighbours, or else,
// with SIDE_BY_SIDE, neighbouring threads have neighbouring rows.

const uint ROWS = THREADS / LANES; // In a workgroup.
const uint SPACING = SIDE_BY_SIDE != 0 ? ROWS : 1;

// NEAR of a row's lanes are in each subgroup. Vulkan does not say which invocations a subgroup has,
// so a thread's place comes from its subgroup where there is one.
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

// Each exchange has memory of its own, which saves it a second barrier.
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

// Combining takes two halves with a barrier between them, which several exchanges may share.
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

// Takes what post() returned. All of a row's lanes get the same bits.
Real collect(Real value, bool largest, uint exchange)
{
    if (FAR > 1) {
        // Each subgroup's lanes divide the subgroups' results between them.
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
