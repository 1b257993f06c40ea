// A tree reduction in shared memory over the LANES threads that share an element of the result. The
// order of its additions is fixed.

#if LANES > 1
shared SUM_SCALAR lane_sums[THREADS];
#endif

// An element's lanes are `spacing` threads apart. Every thread must call this; lane 0 gets the sum.
SUM_SCALAR sum_lanes(SUM_SCALAR value, uint lane, uint spacing)
{
#if LANES > 1
    uint thread = gl_LocalInvocationID.x;
    [[unroll]] for (uint distance = LANES / 2; distance > 0; distance /= 2) {
        if (lane >= distance && lane < 2 * distance)
            lane_sums[thread] = value;
        barrier();
        if (lane < distance)
            value += lane_sums[thread + distance * spacing];
    }
#endif
    return value;
}
