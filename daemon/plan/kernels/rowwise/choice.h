/* Picks the kernel for a softmax or a norm, from the shape and the device. Pure. */
#pragma once

#include "plan/variants.h"

/* How many values a kernel's threads may each pass through shared memory. */
enum { ROWS_EXCHANGES = 4 };

/* rows_variants.def explains these. */
enum rows_form { ROWS_ALONG, ROWS_ACROSS };

struct rows_variant {
    const char *name;
    enum rows_form prepacked;
    uint32_t threads, lanes, values;
    bool splits;
};

/* The longest row that it takes in one pass. */
static inline uint64_t rows_capacity(const struct rows_variant *variant)
{
    return (uint64_t)variant->lanes * variant->values;
}

static inline uint64_t rows_per_group(const struct rows_variant *variant)
{
    return variant->threads / variant->lanes;
}

struct rows_shape {
    enum dtype dtype; /* f32 or f64 */
    uint64_t rows, length;
    bool strided; /* Whether, in the input or the result, another axis is the one that is dense. */
};

const struct rows_variant *rows_choose(const struct caps *caps, const struct rows_shape *shape);

/* Refuses a name that is not one of this device's. */
MUST_USE enum status rows_find_variant(const struct caps *caps, const char *name,
                                       const struct rows_variant **out, struct error *err);

void rows_list_variants(const struct caps *caps, struct plan_variants *list);
