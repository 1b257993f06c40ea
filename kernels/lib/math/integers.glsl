// The integer functions for one width. The includer defines SIGNED_TYPE, UNSIGNED_TYPE and
// INTEGER_BITS, and this file undefines them.

#define number UNSIGNED_TYPE
#include "lib/math/integer.glsl"

number fn_abs(number x) { return x; }
number fn_sign(number x) { return min(x, number(1)); }

number fn_floor_divide(number a, number b)
{
    number quotient = a / max(b, number(1));
    return b == 0 ? number(0) : quotient;
}

number fn_remainder(number a, number b) { return a % max(b, number(1)); }

number fn_pow(number base, number exponent)
{
    number power = 1;
    for (; exponent != 0; exponent >>= 1) {
        power *= (exponent & 1) != 0 ? base : number(1);
        base *= base;
    }
    return power;
}

#undef number
#define number SIGNED_TYPE
#include "lib/math/integer.glsl"

number fn_abs(number x) { return x < 0 ? -x : x; }
number fn_sign(number x) { return number(x > 0) - number(x < 0); }

// Only magnitudes are divided: Vulkan leaves % of a negative number undefined, and the lowest
// number over -1 traps on a CPU.
number fn_floor_divide(number a, number b)
{
    bool negative = (a ^ b) < 0;
    UNSIGNED_TYPE divisor = UNSIGNED_TYPE(fn_abs(b));
    UNSIGNED_TYPE dividend = UNSIGNED_TYPE(fn_abs(a)) + (negative ? divisor - 1 : 0);
    number quotient = number(fn_floor_divide(dividend, divisor));
    return negative ? -quotient : quotient;
}

number fn_remainder(number a, number b)
{
    number rest = a - fn_floor_divide(a, b) * b;
    return b == 0 ? number(0) : rest;
}

// A negative power is a fraction, and so truncates to 0, unless the base is 1 or -1.
number fn_pow(number base, number exponent)
{
    number steps = exponent < 0 ? exponent & 1 : exponent;
    number power = number(fn_pow(UNSIGNED_TYPE(base), UNSIGNED_TYPE(steps)));
    return exponent < 0 && fn_abs(base) != 1 ? number(0) : power;
}

#undef number
#undef SIGNED_TYPE
#undef UNSIGNED_TYPE
#undef INTEGER_BITS
