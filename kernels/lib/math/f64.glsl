// Instantiates the library for double: defines the primitives that reals.glsl needs, and includes
// it. Vulkan promises only float precision for a double's quotient or root, so each is refined.
#include "lib/math/f64_constants.glsl"

int64_t real_bits(double x) { return doubleBitsToInt64(x); }
double real_from_bits(int64_t bits) { return int64BitsToDouble(bits); }

precise double real_reciprocal(double x)
{
    double y = 1.0 / x;
    double error = fma(-x, y, 1.0lf);
    return abs(error) < 1.0 ? fma(y, fma(error, error, error), y) : y;
}

precise double real_inverse_root(double x)
{
    double y = inversesqrt(x);
    double error = fma(-x * y, y, 1.0lf);
    return fma(y * error, fma(error, 0.375lf, 0.5lf), y);
}

double fn_exp(double x);
double real_quick_exp(double x) { return fn_exp(x); }

uint64_t real_turns(int64_t significand, int exponent)
{
    int word = (exponent + 64) >> 6, shift = exponent & 63;
    uint64_t[19] words = F64_TURNS_PER_RADIAN;
    uint64_t high = words[word] << shift | words[word + 1] >> 1 >> (63 - shift);
    uint64_t low = words[word + 1] << shift | words[word + 2] >> 1 >> (63 - shift);

    // This includes the upper 64 bits of significand * low. Leaving out the product of their lower
    // halves changes those by at most 1.
    uint64_t m = uint64_t(significand), m1 = m >> 32, m0 = m & 0xfffffffful;
    uint64_t l1 = low >> 32, l0 = low & 0xfffffffful;
    return m * high + m1 * l1 + (m1 * l0 >> 32) + (m0 * l1 >> 32);
}

#define real double
#define real_pair dvec2
#define real_word int64_t
#define REAL(name) F64_##name
#include "lib/math/reals.glsl"
