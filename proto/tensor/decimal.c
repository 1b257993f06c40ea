/* Exact conversion between binary floats and decimals, by integer arithmetic. printf and strtod
 * give the same digits and bits, several times slower. */
#include "proto/tensor/decimal.h"

#include <stddef.h>

__extension__ typedef unsigned __int128 uint128;

enum {
    /* Every significand is widened to this, so that half of a double's last place is 2 units. */
    WORKING_BITS = 55,
    MAX_LIMBS = 16, /* The most that is needed is 64 bits times 5^350, and a limb to spare. */
    FIVES_IN_LIMB = 27,
    TWOS_IN_LIMB = 63,
};

struct big {
    uint64_t limbs[MAX_LIMBS]; /* The lowest first. */
    size_t count;
    bool inexact; /* A division left a remainder. */
};

static void big_multiply(struct big *big, uint64_t factor)
{
    uint64_t carry = 0;
    for (size_t i = 0; i < big->count; i++) {
        uint128 product = (uint128)big->limbs[i] * factor + carry;
        big->limbs[i] = (uint64_t)product;
        carry = (uint64_t)(product >> 64);
    }
    if (carry)
        big->limbs[big->count++] = carry;
}

static void big_divide(struct big *big, uint64_t divisor)
{
    uint64_t remainder = 0;
    for (size_t i = big->count; i-- > 0;) {
        uint128 part = (uint128)remainder << 64 | big->limbs[i];
        big->limbs[i] = (uint64_t)(part / divisor);
        remainder = (uint64_t)part - big->limbs[i] * divisor;
    }
    if (big->limbs[big->count - 1] == 0)
        big->count--;
    big->inexact |= remainder != 0;
}

/* The 64 bits from `shift` up. */
static uint64_t big_shift_down(struct big *big, unsigned shift)
{
    size_t limb = shift / 64;
    for (size_t i = 0; i < limb; i++)
        big->inexact |= big->limbs[i] != 0;
    big->inexact |= (big->limbs[limb] & ((UINT64_C(1) << shift % 64) - 1)) != 0;
    return (uint64_t)(((uint128)big->limbs[limb + 1] << 64 | big->limbs[limb]) >> shift % 64);
}

/* 5^count, or the highest power that a limb holds. */
static uint64_t power_of_five(int count)
{
    /* clang-format off */
    static const uint64_t powers[FIVES_IN_LIMB + 1] = {
        1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625,
        1220703125, 6103515625, 30517578125, 152587890625, 762939453125, 3814697265625,
        19073486328125, 95367431640625, 476837158203125, 2384185791015625, 11920928955078125,
        59604644775390625, 298023223876953125, 1490116119384765625, 7450580596923828125
    };
    /* clang-format on */
    return powers[count < FIVES_IN_LIMB ? count : FIVES_IN_LIMB];
}

struct scaled {
    uint64_t floor;
    bool exact;
};

/* value * 2^twos / 10^tens, which the caller knows to be from 1 to 2^64. */
static struct scaled scale(uint64_t value, int twos, int tens)
{
    struct big big = {.limbs = {value}, .count = 1};
    twos -= tens;
    for (int left = twos; left > 0; left -= TWOS_IN_LIMB)
        big_multiply(&big, UINT64_C(1) << (left < TWOS_IN_LIMB ? left : TWOS_IN_LIMB));
    for (int left = -tens; left > 0; left -= FIVES_IN_LIMB)
        big_multiply(&big, power_of_five(left));
    for (int left = tens; left > 0; left -= FIVES_IN_LIMB)
        big_divide(&big, power_of_five(left));
    uint64_t floor = big_shift_down(&big, twos < 0 ? (unsigned)-twos : 0);
    return (struct scaled){floor, !big.inexact};
}

/* In units of a power of ten: the integers that round to a float, and twice the float itself. */
struct interval {
    uint64_t first, last;
    struct scaled twice;
};

static struct interval interval_scaled(struct binary_float value, int tens)
{
    int shift = WORKING_BITS - value.precision;
    int twos = value.exponent - shift;
    uint64_t middle = value.significand << shift;

    /* A tie goes to the even float, so an odd one must stay clear of its interval's ends. A narrow
     * one must also avoid all that a double would round to those ends. */
    bool open = value.significand % 2 != 0;
    uint64_t margin = open && shift > 2 ? 2 : 0;
    uint64_t reach = (UINT64_C(1) << (shift - 1)) - margin;

    struct scaled low = scale(middle - (value.closer_below ? reach / 2 : reach), twos, tens);
    struct scaled high = scale(middle + reach, twos, tens);
    return (struct interval){
        .first = low.floor + (!low.exact || open),
        .last = high.floor - (high.exact && open),
        .twice = scale(2 * middle, twos, tens),
    };
}

/* The float's own last digit always stays: 10 is no shorter than 9, and may be further off. */
static bool can_drop_digit(const struct interval *interval)
{
    return interval->twice.floor >= 20 && (interval->first + 9) / 10 <= interval->last / 10;
}

/* The numbers that round to a float make an interval. Its ends are scaled, exactly, by a power of
 * ten that leaves a few integers between them. Then digits are dropped for as long as one integer
 * remains. */
struct decimal decimal_shortest(struct binary_float value)
{
    /* 78913 / 2^18 is log10(2). This makes the float's last place worth from 10 to 100 units. */
    int tens = (value.exponent * 78913 >> 18) - 1;
    struct interval interval = interval_scaled(value, tens);
    for (; can_drop_digit(&interval); tens++) {
        interval.first = (interval.first + 9) / 10;
        interval.last /= 10;
        interval.twice.exact &= interval.twice.floor % 10 == 0;
        interval.twice.floor /= 10;
    }

    uint64_t digits = interval.twice.floor / 2;
    bool half_or_more = interval.twice.floor % 2 != 0;
    digits += half_or_more && (!interval.twice.exact || digits % 2 != 0);
    if (digits < interval.first)
        digits = interval.first;
    if (digits > interval.last)
        digits = interval.last;
    return digits == 10 ? (struct decimal){1, tens + 1} : (struct decimal){digits, tens};
}

/* The usual case, which takes one division. */
static struct binary_prefix short_fraction_to_binary(uint64_t digits, int decimals)
{
    uint64_t fives = power_of_five(decimals);
    int digits_shift = __builtin_clzll(digits), fives_shift = __builtin_clzll(fives);
    uint128 dividend = (uint128)(digits << digits_shift) << 63;
    uint64_t divisor = fives << fives_shift;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    return (struct binary_prefix){.bits = quotient,
                                  .exponent = fives_shift - digits_shift - 63 - decimals,
                                  .exact = (uint64_t)dividend == quotient * divisor};
}

struct binary_prefix decimal_to_binary(struct decimal value)
{
    if (value.exponent <= 0 && value.exponent >= -FIVES_IN_LIMB)
        return short_fraction_to_binary(value.digits, -value.exponent);
    /* 217706 / 2^16 is log2(10). The estimate is at most 2 below the value's logarithm. */
    int estimate = 63 - __builtin_clzll(value.digits) + (value.exponent * 217706 >> 16);
    struct scaled scaled = scale(value.digits, 61 - estimate, -value.exponent);
    return (struct binary_prefix){scaled.floor, estimate - 61, scaled.exact};
}
