/* The shortest decimal that stands for a binary float. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* significand * 2^exponent: finite, above zero and no wider than a double. */
struct binary_float {
    uint64_t significand;
    int exponent;
    int precision;     /* The bits in its format's significand, counting the leading one. */
    bool closer_below; /* As at most powers of two, the next float down is half as far as usual. */
};

/* digits * 10^exponent. */
struct decimal {
    uint64_t digits;
    int exponent;
};

/* Of the decimals that round to the value, the nearest of those with the fewest digits. It rounds
 * to the value by way of a double too, which is how JSON gets read. */
struct decimal decimal_shortest(struct binary_float value);
