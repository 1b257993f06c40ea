// The accumulator for the Euclidean norm. As in Blue's method (1978), the squares of small, medium
// and large elements are summed separately, each class scaled so that 2^32 squares neither overflow
// nor underflow.
#define State Value3

// Medium is from 1 / LARGE to LARGE, which is the middle third of the exponent range.
#if WORD_BYTES == 8
#define LARGE real_from_bits(int64_t(F64_BIAS + F64_BIAS / 3) << F64_FRACTION_BITS)
#else
#define LARGE real_from_bits((F32_BIAS + F32_BIAS / 3) << F32_FRACTION_BITS)
#endif

State empty() { return State(0); }

precise State of(Value x, uint index)
{
    bool small = abs(x) < 1 / LARGE, large = abs(x) > LARGE;
    Value scaled = real_times_power(x, small   ? LARGE * LARGE
                                       : large ? 1 / (LARGE * LARGE)
                                               : Value(1));
    Value square = scaled * scaled;
    return mix(State(0), State(square), bvec3(small, small == large, large));
}

precise State merge(State a, State b) { return a + b; }

// Only the largest class that is present, and the one below it, affect the result. NaN counts as
// medium.
precise Value value_of(State sums)
{
    Value up = LARGE * LARGE, down = 1 / up;
    State chosen = sums.z != 0   ? State(sums.z, sums.y, up)
                   : sums.y != 0 ? State(sums.y, sums.x, 1)
                                 : State(sums.x, 0, down);
    return fn_sqrt(chosen.x + chosen.y * down * down) * chosen.z;
}
