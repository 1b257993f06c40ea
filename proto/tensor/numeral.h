/* A number as a user wrote it, in JSON or CSV. It is held so that any dtype gets it exactly, or
 * rounded only once. */
#pragma once

#include <stdint.h>

#include "proto/tensor/dtype.h"

/* The excess of a number that is neither a double nor a whole number below 2^64. */
enum { NUMERAL_BELOW = -INT16_MAX, NUMERAL_ABOVE = INT16_MAX };

/* NaN and the infinities are {.nearest = NAN} and so on. */
struct numeral {
    double nearest; /* Infinite for a finite number beyond f64, which then has an excess. */
    /* The number less `nearest`: exact for a whole number below 2^64, else only its sign. */
    int32_t excess;
    /* Whether it is whole, and written down to its units: 120 or 1.200e2, but not 1.2e2. As a bool
     * it would leave padding, which makes returning the struct several times slower. */
    uint32_t whole_in_full;
};

/* The number digits * 10^exponent. */
struct numeral numeral_from_decimal(bool negative, uint64_t digits, int64_t exponent);

/* The same, for any number of ASCII digits. A '.' among them is skipped: it does not scale them. */
struct numeral numeral_from_digits(bool negative, const char *digits, size_t length,
                                   int64_t exponent);

struct numeral numeral_from_i64(int64_t value);
struct numeral numeral_from_u64(uint64_t value);

/* Whether the double `nearest` can stand in for it: every dtype would get the same from both, and
 * they have the same default dtype. This holds for nearly all numbers. */
bool numeral_is_like_nearest(const struct numeral *numeral);

/* Writes one element, which needs no alignment. A float dtype gets the nearest value, with ties to
 * even. Returns false if that is infinite and the number is not, or if any other dtype does not
 * hold the number exactly. */
MUST_USE bool numeral_store(const struct numeral *numeral, enum dtype dtype, void *to);

/* Fails with STATUS_INVALID_ARGUMENT, saying that the number `written` does not fit the dtype. */
MUST_USE enum status numeral_refuse(const char *written, enum dtype dtype, struct error *err);
