/* Python's arithmetic on the numbers written in an expression. */
#include "proto/expr/constant.h"

#include <math.h>

enum {
    WIDE_BITS = 128,
    FLOAT_OVERFLOW_SHIFT = 1024, /* Any integer but 0, shifted so far, is infinite as a double. */
};

static bool give_integer(wide_integer value, struct expr_constant *out)
{
    *out = (struct expr_constant){.kind = CONSTANT_INTEGER, .integer = value};
    return true;
}

static bool give_float(double value, struct expr_constant *out)
{
    *out = (struct expr_constant){.kind = CONSTANT_FLOAT, .real = value};
    return true;
}

static bool give_bool(bool value, struct expr_constant *out)
{
    *out = (struct expr_constant){.kind = CONSTANT_BOOL, .integer = value};
    return true;
}

/* A long double holds every double and every 64-bit integer. */
static long double real_of(struct expr_constant constant)
{
    return constant.kind == CONSTANT_FLOAT ? (long double)constant.real
                                           : (long double)constant.integer;
}

static bool compare(enum function function, long double a, long double b, struct expr_constant *out)
{
    switch (function) {
    case FUNCTION_EQUAL:
        return give_bool(a == b, out);
    case FUNCTION_NOT_EQUAL:
        return give_bool(a != b, out);
    case FUNCTION_LESS:
        return give_bool(a < b, out);
    case FUNCTION_LESS_EQUAL:
        return give_bool(a <= b, out);
    case FUNCTION_GREATER:
        return give_bool(a > b, out);
    case FUNCTION_GREATER_EQUAL:
        return give_bool(a >= b, out);
    default:
        return false;
    }
}

/* As in Python, the remainder has the sign of b. */
static double float_remainder(double a, double b)
{
    double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* Not floor(a / b), where the division may round up to a whole number: 1 // 0.1 is 9. */
static double float_floor_divide(double a, double b)
{
    double rest = fmod(a, b);
    double quotient = round((a - rest) / b);
    if (rest != 0 && (rest < 0) != (b < 0))
        quotient -= 1;
    return quotient == 0 ? copysign(0, a / b) : quotient;
}

static bool float_power(double a, double b, struct expr_constant *out)
{
    double power = pow(a, b);
    return (isfinite(power) || !isfinite(a) || !isfinite(b)) && give_float(power, out);
}

static bool apply_to_floats(enum function function, double a, double b, struct expr_constant *out)
{
    switch (function) {
    case FUNCTION_ADD:
        return give_float(a + b, out);
    case FUNCTION_SUBTRACT:
        return give_float(a - b, out);
    case FUNCTION_MULTIPLY:
        return give_float(a * b, out);
    case FUNCTION_NEGATE:
        return give_float(-a, out);
    case FUNCTION_DIVIDE:
        return b != 0 && give_float(a / b, out);
    case FUNCTION_FLOOR_DIVIDE:
        return b != 0 && give_float(float_floor_divide(a, b), out);
    case FUNCTION_REMAINDER:
        return b != 0 && give_float(float_remainder(a, b), out);
    case FUNCTION_POW:
        return float_power(a, b, out);
    default:
        return false;
    }
}

/* These two return false on overflow. The exponent is not negative. */
static bool integer_power(wide_integer base, wide_integer exponent, wide_integer *out)
{
    *out = 1;
    for (; exponent > 0; exponent /= 2) {
        if (exponent % 2 != 0 && __builtin_mul_overflow(*out, base, out))
            return false;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return false;
    }
    return true;
}

static bool integer_scale(wide_integer value, wide_integer exponent, wide_integer *out)
{
    wide_integer factor;
    return integer_power(2, exponent, &factor) && !__builtin_mul_overflow(value, factor, out);
}

static bool shift_left(wide_integer a, wide_integer b, struct expr_constant *out)
{
    wide_integer shifted = 0;
    if (a == 0 || integer_scale(a, b, &shifted))
        return give_integer(shifted, out);
    return give_float(ldexp((double)a, b < FLOAT_OVERFLOW_SHIFT ? (int)b : FLOAT_OVERFLOW_SHIFT),
                      out);
}

/* Returns false, too, where the result is no integer or is too large for one. */
static bool apply_to_integers(enum function function, wide_integer a, wide_integer b,
                              struct expr_constant *out)
{
    wide_integer result;
    switch (function) {
    case FUNCTION_ADD:
        return !__builtin_add_overflow(a, b, &result) && give_integer(result, out);
    case FUNCTION_SUBTRACT:
        return !__builtin_sub_overflow(a, b, &result) && give_integer(result, out);
    case FUNCTION_MULTIPLY:
        return !__builtin_mul_overflow(a, b, &result) && give_integer(result, out);
    case FUNCTION_NEGATE:
        return !__builtin_mul_overflow(a, -1, &result) && give_integer(result, out);
    case FUNCTION_FLOOR_DIVIDE:
        if (b == -1) /* The one division that can overflow. */
            return !__builtin_mul_overflow(a, b, &result) && give_integer(result, out);
        return b != 0 && give_integer(a / b - (a % b != 0 && (a < 0) != (b < 0)), out);
    case FUNCTION_REMAINDER:
        result = b == 0 || b == -1 ? 0 : a % b;
        return b != 0 && give_integer(result != 0 && (a < 0) != (b < 0) ? result + b : result, out);
    case FUNCTION_POW:
        return b >= 0 && integer_power(a, b, &result) && give_integer(result, out);
    case FUNCTION_AND:
        return give_integer(a & b, out);
    case FUNCTION_OR:
        return give_integer(a | b, out);
    case FUNCTION_XOR:
        return give_integer(a ^ b, out);
    case FUNCTION_INVERT:
        return give_integer(~a, out);
    case FUNCTION_SHIFT_LEFT:
        return b >= 0 && shift_left(a, b, out);
    case FUNCTION_SHIFT_RIGHT:
        return b >= 0 && give_integer(a >> (b < WIDE_BITS ? b : WIDE_BITS - 1), out);
    default:
        return false;
    }
}

bool constant_apply(enum function function, struct expr_constant a, struct expr_constant b,
                    struct expr_constant *out)
{
    /* Python gives ~True as -2 and warns. Whoever writes it here means what NumPy does. */
    if (function == FUNCTION_INVERT && a.kind == CONSTANT_BOOL)
        return give_bool(!a.integer, out);

    if (a.kind != CONSTANT_FLOAT && b.kind != CONSTANT_FLOAT &&
        apply_to_integers(function, a.integer, b.integer, out)) {
        bool logical =
            function == FUNCTION_AND || function == FUNCTION_OR || function == FUNCTION_XOR;
        if (logical && a.kind == CONSTANT_BOOL && b.kind == CONSTANT_BOOL)
            out->kind = CONSTANT_BOOL;
        return true;
    }
    return compare(function, real_of(a), real_of(b), out) ||
           apply_to_floats(function, (double)real_of(a), (double)real_of(b), out);
}

struct number constant_number(struct expr_constant constant)
{
    if (constant.kind == CONSTANT_BOOL)
        return (struct number){DTYPE_BOOL, {.boolean = constant.integer != 0}};
    if (constant.kind == CONSTANT_FLOAT)
        return (struct number){DTYPE_F64, {.f64 = constant.real}};
    if (constant.integer < INT64_MIN || constant.integer > UINT64_MAX)
        return (struct number){DTYPE_F64, {.f64 = (double)constant.integer}};
    if (constant.integer > INT64_MAX)
        return (struct number){DTYPE_U64, {.u64 = (uint64_t)constant.integer}};
    return (struct number){DTYPE_I64, {.i64 = (int64_t)constant.integer}};
}
