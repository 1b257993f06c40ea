/* Exact conversion between binary floats and decimals. */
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
 * to the value by way of a double too, which is how most programs read JSON. */
struct decimal decimal_shortest(struct binary_float value);

/* The first 60 to 64 bits of a number, which is at least bits * 2^exponent. */
struct binary_prefix {
    uint64_t bits;
    int exponent;
    bool exact; /* No bits follow. */
};

/* The digits are not 0, and the exponent is from -350 to 350. */
struct binary_prefix decimal_to_binary(struct decimal value);
