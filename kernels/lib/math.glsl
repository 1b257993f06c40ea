// The maths library: every elementwise function, with the accuracy and the special values that
// docs/ops.md promises. Define MATH_F64 before including it to get the forms for double.
//
// Values are held as float, double, int, uint, int64_t or uint64_t (see memory.glsl), and a bool as
// a uint that is 0 or 1. Each name is overloaded for all of those that it makes sense for:
//
//     T fn_NAME(T...)                  for each row of proto/functions.def
//     uint fn_less(T, T)               and the other COMPARE and CLASSIFY rows
//     T fn_where(uint, T, T)
//     V to_DTYPE(T)                    converts as dtype_convert does on the host: rounds once,
//                                      wraps integers, saturates floats. V holds a DTYPE.
//     float random_uniform_f32(uint index, uint64_t seed)    in [0, 1); also _f16, _bf16 and _f64,
//     float random_normal_f32(uint index, uint64_t seed)     which are exact in their dtype
//
// No function's arithmetic fuses with its caller's, so a result has the same bits in any kernel.
#ifndef MATH_GLSL
#define MATH_GLSL
#endif
