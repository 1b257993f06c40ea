/* Rounds written numbers to dtypes. */
#include "proto/tensor/numeral.h"

#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/tensor/decimal.h"
#include "proto/tensor/half.h"

__extension__ typedef __int128 int128;

enum {
    /* Beyond these powers of ten, any 64 bits of digits overflow a double or round to zero. */
    GREATEST_POWER = 308,
    LEAST_POWER = -343,
    LEAST_DOUBLE_EXPONENT = DBL_MIN_EXP - DBL_MANT_DIG,
    /* No double, and no midpoint of two, has as many significant digits. */
    DECIDING_DIGITS = 800,
};

static const struct numeral too_large = {.nearest = INFINITY, .excess = NUMERAL_BELOW};
static const struct numeral too_small = {.nearest = 0, .excess = NUMERAL_ABOVE};

static uint64_t double_to_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double double_from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* It does not branch, since the signs in data are often random. */
static struct numeral with_sign(struct numeral magnitude, bool negative)
{
    magnitude.nearest =
        double_from_bits(double_to_bits(magnitude.nearest) | (uint64_t)negative << 63);
    magnitude.excess *= 1 - 2 * negative;
    return magnitude;
}

struct numeral numeral_from_u64(uint64_t value)
{
    struct numeral numeral = {.nearest = (double)value, .whole_in_full = true};
    if (value >> DBL_MANT_DIG)
        numeral.excess = (int32_t)(value - (int128)numeral.nearest);
    return numeral;
}

struct numeral numeral_from_i64(int64_t value)
{
    return with_sign(numeral_from_u64(value < 0 ? -(uint64_t)value : (uint64_t)value), value < 0);
}

static struct numeral round_to_double(struct binary_prefix prefix)
{
    int dropped = 64 - __builtin_clzll(prefix.bits) - DBL_MANT_DIG;
    if (prefix.exponent + dropped < LEAST_DOUBLE_EXPONENT)
        dropped = LEAST_DOUBLE_EXPONENT - prefix.exponent;
    if (dropped >= 64)
        return too_small;
    uint64_t half = UINT64_C(1) << (dropped - 1), kept = prefix.bits >> dropped;
    uint64_t rest = (prefix.bits & (2 * half - 1)) | !prefix.exact;
    bool up = rest + (kept & 1) > half;

    /* The significand's leading one adds 1 to the exponent, as does a carry out of it. */
    uint64_t field = (uint64_t)(prefix.exponent + dropped - LEAST_DOUBLE_EXPONENT);
    uint64_t bits = (field << (DBL_MANT_DIG - 1)) + kept + up;
    if (bits >= double_to_bits(INFINITY))
        return too_large;
    return (struct numeral){.nearest = double_from_bits(bits),
                            .excess = ((rest != 0) - 2 * up) * NUMERAL_ABOVE};
}

/* Multiplies by 10^exponent, unless the result would have a fraction or more than 64 bits. */
static bool scale_whole(uint64_t *digits, int64_t exponent)
{
    for (; exponent < 0; exponent++, *digits /= 10)
        if (*digits % 10)
            return false;
    for (; exponent > 0; exponent--)
        if (__builtin_mul_overflow(*digits, 10, digits))
            return false;
    return true;
}

/* A decimal fraction is tested for being whole only if it is exact in binary, which is rare. */
static struct numeral magnitude_of_decimal(uint64_t digits, int64_t exponent)
{
    uint64_t whole = digits;
    if (digits > 0 && !(exponent >= 0 && scale_whole(&whole, exponent))) {
        if (exponent > GREATEST_POWER || exponent < LEAST_POWER)
            return exponent > 0 ? too_large : too_small;
        struct binary_prefix prefix = decimal_to_binary((struct decimal){digits, (int)exponent});
        if (!prefix.exact || exponent > 0 || !scale_whole(&whole, exponent))
            return round_to_double(prefix);
    }
    struct numeral numeral = numeral_from_u64(whole);
    numeral.whole_in_full = exponent <= 0;
    return numeral;
}

struct numeral numeral_from_decimal(bool negative, uint64_t digits, int64_t exponent)
{
    /* Most fractions are the quotient of two doubles, and its remainder is exact too. */
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (exponent < 0 && -exponent < (int64_t)COUNT_OF(tens) && digits >> DBL_MANT_DIG == 0) {
        double dividend = (double)(int64_t)digits, quotient = dividend / tens[-exponent];
        double remainder = fma(-quotient, tens[-exponent], dividend);
        int32_t excess = ((remainder > 0) - (remainder < 0)) * NUMERAL_ABOVE;
        if (excess != 0)
            return with_sign((struct numeral){.nearest = quotient, .excess = excess}, negative);
    }
    return with_sign(magnitude_of_decimal(digits, exponent), negative);
}

static double read_rounded(const char *text, int direction)
{
    int previous = fegetround();
    (void)fesetround(direction);
    double value = strtod(text, NULL);
    (void)fesetround(previous);
    return value;
}

/* For more digits than 64 bits hold, of which neither the first nor the last is 0. strtod is given
 * no decimal point, so the locale cannot matter. */
static struct numeral magnitude_of_long(const char *at, const char *end, int64_t exponent)
{
    char text[DECIDING_DIGITS + sizeof "1e-9223372036854775808"];
    size_t count = 0;
    for (; at < end && count < DECIDING_DIGITS; at++)
        if (*at != '.')
            text[count++] = *at;
    if (at < end) { /* One nonzero digit stands for all the rest. */
        text[count++] = '1';
        exponent += end - at - (memchr(at, '.', (size_t)(end - at)) != NULL) - 1;
    }
    (void)snprintf(text + count, sizeof text - count, "e%" PRId64, exponent);

    double below = read_rounded(text, FE_DOWNWARD), above = read_rounded(text, FE_UPWARD);
    if (below == above)
        return (struct numeral){.nearest = below};
    double nearest = read_rounded(text, FE_TONEAREST);
    return (struct numeral){.nearest = nearest,
                            .excess = nearest == below ? NUMERAL_ABOVE : NUMERAL_BELOW};
}

struct numeral numeral_from_digits(bool negative, const char *digits, size_t length,
                                   int64_t exponent)
{
    const char *end = digits + length;
    bool has_units = exponent <= 0;
    while (digits < end && (*digits == '0' || *digits == '.'))
        digits++;
    for (; digits < end && (end[-1] == '0' || end[-1] == '.'); end--)
        exponent += end[-1] == '0';

    uint64_t value = 0;
    bool fits = true;
    for (const char *at = digits; fits && at < end; at++)
        fits = *at == '.' || (!__builtin_mul_overflow(value, 10, &value) &&
                              !__builtin_add_overflow(value, *at - '0', &value));
    struct numeral numeral =
        fits ? magnitude_of_decimal(value, exponent) : magnitude_of_long(digits, end, exponent);
    numeral.whole_in_full = has_units && (exponent >= 0 || digits == end);
    return with_sign(numeral, negative);
}

/* Whether it may lie halfway between two values of a narrower float, where an excess decides. */
static bool may_be_tie(double value)
{
    enum { F32_SPARE_BITS = DBL_MANT_DIG - FLT_MANT_DIG, F16_SPARE_BITS = DBL_MANT_DIG - 11 };
    int zeros = __builtin_ctzll(double_to_bits(value) | UINT64_C(1) << 63);
    return zeros >= F16_SPARE_BITS - 1 || (zeros >= F32_SPARE_BITS - 1 && (float)value != value);
}

bool numeral_is_like_nearest(const struct numeral *numeral)
{
    double magnitude = fabs(numeral->nearest);
    if (numeral->whole_in_full && magnitude >= 0x1p64)
        return false;
    if (numeral->excess == 0)
        return true;
    bool seems_whole =
        magnitude < 0x1p53 ? magnitude == (double)(int64_t)magnitude : magnitude <= 0x1p64;
    return !seems_whole && !may_be_tie(magnitude);
}

/* Rounding to odd keeps in the last bit whether anything was dropped, so that rounding again, to a
 * narrower float, gives what rounding the number itself would. */
static double rounded_to_odd(const struct numeral *numeral)
{
    uint64_t bits = double_to_bits(numeral->nearest);
    bool inexact = numeral->excess != 0;
    bool overshoots = inexact & ((numeral->excess < 0) != (bool)(bits >> 63));
    return double_from_bits((bits - overshoots) | inexact);
}

static bool store_float(const struct numeral *numeral, enum dtype dtype, void *to)
{
    double stored = numeral->nearest;
    if (dtype == DTYPE_F64) {
        memcpy(to, &stored, sizeof stored);
    } else if (dtype == DTYPE_F32) {
        float single = (float)rounded_to_odd(numeral);
        memcpy(to, &single, sizeof single);
        stored = single;
    } else {
        float odd = odd_from_double(rounded_to_odd(numeral));
        uint16_t half = dtype == DTYPE_F16 ? f16_from_float(odd) : bf16_from_float(odd);
        memcpy(to, &half, sizeof half);
        stored = dtype == DTYPE_F16 ? f16_to_float(half) : bf16_to_float(half);
    }
    return !isinf(stored) || (isinf(numeral->nearest) && numeral->excess == 0);
}

struct integer_range {
    int64_t min;
    uint64_t max;
};

static struct integer_range integer_range(enum dtype dtype)
{
    uint64_t all_bits = UINT64_MAX >> (64 - 8 * dtype_size(dtype));
    if (dtype_kind(dtype) == DTYPE_KIND_SIGNED)
        return (struct integer_range){-(int64_t)(all_bits / 2) - 1, all_bits / 2};
    return (struct integer_range){0, dtype == DTYPE_BOOL ? 1 : all_bits};
}

static bool store_integer(const struct numeral *numeral, enum dtype dtype, void *to)
{
    double nearest = numeral->nearest;
    if (!(fabs(nearest) <= 0x1p64) || abs(numeral->excess) == NUMERAL_ABOVE)
        return false;
    bool is_small = fabs(nearest) < 0x1p63; /* All larger doubles are whole. */
    if (is_small && (double)(int64_t)nearest != nearest)
        return false;
    int128 value = (is_small ? (int64_t)nearest : (int128)nearest) + numeral->excess;
    struct integer_range range = integer_range(dtype);
    if (value < range.min || value > range.max)
        return false;
    memcpy(to, &value, dtype_size(dtype));
    return true;
}

bool numeral_store(const struct numeral *numeral, enum dtype dtype, void *to)
{
    bool is_float = dtype == DTYPE_F32 || dtype_kind(dtype) == DTYPE_KIND_FLOAT; /* Saves a call. */
    return is_float ? store_float(numeral, dtype, to) : store_integer(numeral, dtype, to);
}

enum status numeral_refuse(const char *written, enum dtype dtype, struct error *err)
{
    static const char *const greatest[DTYPE_END] = {
        [DTYPE_F16] = "65504",
        [DTYPE_BF16] = "3.39e38",
        [DTYPE_F32] = "3.4028235e38",
        [DTYPE_F64] = "1.7976931348623157e308",
    };
    if (dtype_kind(dtype) == DTYPE_KIND_FLOAT)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "%.64s is too large for %s, whose greatest value is %s; change the value "
                         "or the dtype",
                         written, dtype_name(dtype), greatest[dtype]);
    struct integer_range range = integer_range(dtype);
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "%.64s does not fit %s, which holds whole numbers from %" PRId64 " to %" PRIu64
                     "; change the value or the dtype",
                     written, dtype_name(dtype), range.min, range.max);
}
