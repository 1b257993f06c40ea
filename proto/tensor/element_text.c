/* One element of a tensor as text. */
#include "proto/tensor/element_text.h"

#include <stdlib.h>
#include <string.h>

#include "proto/tensor/decimal.h"

/* Outside these powers of ten a float is written with an exponent, as in Python. */
enum { LEAST_PLAIN_POWER = -4, GREATEST_PLAIN_POWER = 15 };

static const int fraction_bits[DTYPE_END] = {
    [DTYPE_F16] = 10,
    [DTYPE_BF16] = 7,
    [DTYPE_F32] = 23,
    [DTYPE_F64] = 52,
};

static void put(struct element_text *out, const char *string)
{
    while (*string)
        out->chars[out->length++] = *string++;
}

static void put_zeros(struct element_text *out, int count)
{
    for (int i = 0; i < count; i++)
        put(out, "0");
}

static int digit_count(uint64_t value)
{
    int count = 1;
    for (; value >= 10; value /= 10)
        count++;
    return count;
}

/* With a point before the last `decimals` digits, if there are any. */
static void put_digits(struct element_text *out, uint64_t digits, int decimals)
{
    int count = digit_count(digits);
    out->length += (size_t)count + (decimals > 0);
    char *at = out->chars + out->length;
    for (int i = 1; i <= count; i++, digits /= 10) {
        *--at = (char)('0' + digits % 10);
        if (i == decimals)
            *--at = '.';
    }
}

static void put_decimal(struct element_text *out, struct decimal decimal)
{
    int count = digit_count(decimal.digits);
    int power = decimal.exponent + count - 1;
    if (power < LEAST_PLAIN_POWER || power > GREATEST_PLAIN_POWER) {
        put_digits(out, decimal.digits, count - 1);
        put(out, power < 0 ? "e-" : "e");
        put_digits(out, (uint64_t)abs(power), 0);
    } else if (power < 0) {
        put(out, "0.");
        put_zeros(out, -power - 1);
        put_digits(out, decimal.digits, 0);
    } else {
        put_digits(out, decimal.digits, -decimal.exponent);
        put_zeros(out, decimal.exponent);
    }
}

static void put_float(struct element_text *out, enum dtype dtype, uint64_t bits)
{
    int sign_bit = 8 * (int)dtype_size(dtype) - 1;
    int exponent_max = (1 << (sign_bit - fraction_bits[dtype])) - 1;
    uint64_t leading_one = UINT64_C(1) << fraction_bits[dtype];

    bool negative = bits >> sign_bit;
    int exponent = (int)(bits >> fraction_bits[dtype]) & exponent_max;
    uint64_t fraction = bits & (leading_one - 1);

    if (exponent == exponent_max) {
        out->finite = false;
        put(out, fraction ? "NaN" : negative ? "-Infinity" : "Infinity");
    } else if (exponent == 0 && fraction == 0) {
        put(out, negative ? "-0.0" : "0"); /* Most parsers take -0 for the integer 0. */
    } else {
        struct binary_float value = {
            .significand = exponent ? leading_one | fraction : fraction,
            .exponent = (exponent ? exponent : 1) - exponent_max / 2 - fraction_bits[dtype],
            .precision = fraction_bits[dtype] + 1,
            .closer_below = fraction == 0 && exponent > 1,
        };
        put(out, negative ? "-" : "");
        put_decimal(out, decimal_shortest(value));
    }
}

static void put_signed(struct element_text *out, enum dtype dtype, uint64_t bits)
{
    uint64_t sign = UINT64_C(1) << (8 * dtype_size(dtype) - 1);
    put(out, bits & sign ? "-" : "");
    put_digits(out, bits & sign ? sign - (bits - sign) : bits, 0);
}

struct element_text element_text(enum dtype dtype, const void *element)
{
    uint64_t bits = 0;
    memcpy(&bits, element, dtype_size(dtype));
    struct element_text out = {.finite = true};
    switch (dtype_kind(dtype)) {
    case DTYPE_KIND_BOOL:
        put(&out, bits ? "true" : "false");
        break;
    case DTYPE_KIND_UNSIGNED:
        put_digits(&out, bits, 0);
        break;
    case DTYPE_KIND_SIGNED:
        put_signed(&out, dtype, bits);
        break;
    case DTYPE_KIND_FLOAT:
        put_float(&out, dtype, bits);
        break;
    }
    return out;
}
