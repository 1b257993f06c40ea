// Instantiates the library for float: defines the primitives that reals.glsl needs, and includes
// it.
#include "lib/math/f32_constants.glsl"

int real_bits(float x) { return floatBitsToInt(x); }
float real_from_bits(int bits) { return intBitsToFloat(bits); }
precise float real_reciprocal(float x) { return 1.0 / x; }
float real_inverse_root(float x) { return inversesqrt(x); }
precise float real_quick_exp(float x) { return exp2(x * F32_LOG2_E); }

uint64_t real_turns(int significand, int exponent)
{
    int word = (exponent + 64) >> 6, shift = exponent & 63;
    u64vec4 words = F32_TURNS_PER_RADIAN;
    uint64_t high = words[word] << shift | words[word + 1] >> 1 >> (63 - shift);
    // Only the first 24 bits of this matter, and no float's exponent puts those beyond the table.
    uint64_t low = words[word + 1] << shift | words[min(word + 2, 3)] >> 1 >> (63 - shift);
    uint64_t m = uint64_t(significand);
    return m * high + (m * (low >> 40) >> 24);
}

#define real float
#define real_pair vec2
#define real_word int
#define REAL(name) F32_##name
#include "lib/math/reals.glsl"
