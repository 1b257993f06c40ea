// All the functions for one floating-point type. The includer defines these macros, which this file
// undefines:
//
//     real         the type
//     real_pair    a vector of two, which holds an unrounded sum: x + y, with y far the smaller
//     real_word    the signed integer of the same size
//     REAL(NAME)   the type's constant of that name
//
// It also overloads these functions:
//
//     real_bits(x), real_from_bits(bits)
//     real_reciprocal(x)      to a few units in the last place; also right for 0 and infinity
//     real_inverse_root(x)    the same, for a positive normal x
//     real_quick_exp(x)       may be off by as much as rounding x would cause
//     real_turns(m, e)        the fractional part of m * 2^e / (2 pi), in units of 2^-64
//
// Each function has a single return, because the optimiser inlines one with several by wrapping its
// body in a loop.

// 2^n, which must be a normal number. A macro, since GLSL cannot overload on the result.
#define REAL_TWO_TO(n) real_from_bits(real_word((n) + REAL(BIAS)) << REAL(FRACTION_BITS))
#define REAL_INFINITY REAL_TWO_TO(REAL(BIAS) + 1)
#define REAL_NAN real_from_bits(real_word(4 * REAL(BIAS) + 3) << (REAL(FRACTION_BITS) - 1))
#define REAL_SIGN_BIT (real_word(-2 * REAL(BIAS) - 2) << REAL(FRACTION_BITS))

#include "lib/math/bits.glsl"
#include "lib/math/exact.glsl"

#include "lib/math/arithmetic.glsl"
#include "lib/math/division.glsl"
#include "lib/math/exponential.glsl"
#include "lib/math/logarithm.glsl"
#include "lib/math/inverse_hyperbolic.glsl"
#include "lib/math/power.glsl"
#include "lib/math/trigonometry.glsl"
#include "lib/math/activation.glsl"
#include "lib/math/saturate.glsl"

#define number real
#include "lib/math/compare.glsl"
#undef number

#undef real
#undef real_pair
#undef real_word
#undef REAL
#undef REAL_TWO_TO
#undef REAL_INFINITY
#undef REAL_NAN
#undef REAL_SIGN_BIT
