// The maths library: every elementwise function, with the accuracy and the special values that
// docs/reference/numbers.md promises. Define MATH_F64 before including it to get the overloads for
// double.
//
// Values are held as float, double, int, uint, int64_t or uint64_t (see memory.glsl). A bool is
// held as a uint that is 0 or 1. Each name is overloaded for all the types that it makes sense for:
//
//     T fn_NAME(T...)                  for each row of proto/tables/functions.def
//     uint fn_less(T, T)               and the other COMPARE and CLASSIFY rows
//     T fn_where(uint, T, T)
//     float quick_NAME(float)          for a few functions: precise enough only for f16 and bf16
//     float nextafter_f16(float, float)      and _bf16: the steps of those dtypes
//     V to_DTYPE(T)                    converts as dtype_convert does on the host: rounds once,
//                                      wraps integers, saturates floats. V holds a DTYPE.
//     float random_uniform_f32(uint index, uint64_t seed)    in [0, 1); also _f16, _bf16 and _f64,
//     float random_normal_f32(uint index, uint64_t seed)     which are exact in their dtype
//
// The functions are `precise`, so their arithmetic is never contracted with the caller's, and a
// result has the same bits in every kernel.
//
// Vulkan's own sin, log, pow and the like are too inaccurate to build on. The library needs only
// that +, - and * round to nearest and obey `precise`, and that 1 / x, inversesqrt and exp2 are as
// accurate as Vulkan requires for float. fma need not be fused. Without SUBNORMALS any arithmetic
// may flush subnormals to zero, but logarithms, roots, powers and quotients still use a subnormal
// argument's true value.
#ifndef MATH_GLSL
#define MATH_GLSL

// GLSL has no generics, so a file that serves several types is included once for each.
#define SIGNED_TYPE int
#define UNSIGNED_TYPE uint
#define INTEGER_BITS 32
#include "lib/math/integers.glsl"

#define SIGNED_TYPE int64_t
#define UNSIGNED_TYPE uint64_t
#define INTEGER_BITS 64
#include "lib/math/integers.glsl"

#include "lib/math/f32.glsl"
#ifdef MATH_F64
#include "lib/math/f64.glsl"
#endif

#include "lib/math/convert.glsl"
#include "lib/math/narrow_nextafter.glsl"
#include "lib/math/quick.glsl"
#include "lib/math/random.glsl"

#endif
