// The functions that have the same code for signed and unsigned integers, as the type `number`. All
// of them wrap on overflow.

number fn_add(number a, number b) { return a + b; }
number fn_subtract(number a, number b) { return a - b; }
number fn_multiply(number a, number b) { return a * b; }
number fn_square(number x) { return x * x; }
number fn_negate(number x) { return -x; }
number fn_min(number a, number b) { return min(a, b); }
number fn_max(number a, number b) { return max(a, b); }

number fn_and(number a, number b) { return a & b; }
number fn_or(number a, number b) { return a | b; }
number fn_xor(number a, number b) { return a ^ b; }
number fn_invert(number x) { return ~x; }

// A negative count acts as one that is too large, as in NumPy.
number fn_shift_left(number x, number count)
{
    return UNSIGNED_TYPE(count) < INTEGER_BITS ? x << uint(count) : number(0);
}

number fn_shift_right(number x, number count)
{
    number emptied = x >> (INTEGER_BITS - 1) >> 1;
    return UNSIGNED_TYPE(count) < INTEGER_BITS ? x >> uint(count) : emptied;
}

number fn_floor(number x) { return x; }
number fn_ceil(number x) { return x; }
number fn_round(number x) { return x; }
number fn_trunc(number x) { return x; }
uint fn_isnan(number x) { return 0u; }
uint fn_isinf(number x) { return 0u; }
uint fn_isfinite(number x) { return 1u; }
uint fn_signbit(number x) { return uint(x < number(0)); }

uint to_bool(number x) { return uint(x != number(0)); }
int to_i8(number x) { return bitfieldExtract(int(x), 0, 8); }
int to_i16(number x) { return bitfieldExtract(int(x), 0, 16); }
int to_i32(number x) { return int(x); }
uint to_u8(number x) { return uint(x) & 0xffu; }
uint to_u16(number x) { return uint(x) & 0xffffu; }
uint to_u32(number x) { return uint(x); }

#include "lib/math/compare.glsl"
