/* Chooses the kernel variant for a softmax or a norm, from the shape and the device. */
#pragma once

#include "base/device/caps.h"
#include "base/system/numeric.h"
#include "plan/ir/variants.h"

/* The slots of shared memory that each thread has (see kernels/rowwise/lanes.glsl). */
enum { ROWWISE_EXCHANGES = 4 };

/* variants.def explains these. */
enum rowwise_direction { ROWWISE_ALONG, ROWWISE_ACROSS };

struct rowwise_variant {
    const char *name;
    enum rowwise_direction direction;
    uint32_t threads, lanes, values;
    bool splits;
};

/* The longest row that it takes in one pass. */
static inline uint64_t rowwise_capacity(const struct rowwise_variant *variant)
{
    return (uint64_t)variant->lanes * variant->values;
}

static inline uint64_t rows_per_group(const struct rowwise_variant *variant)
{
    return variant->threads / variant->lanes;
}

struct rowwise_shape {
    enum dtype dtype; /* f32 or f64 */
    uint64_t rows, length;
    bool strided;    /* In the input or the result, the contiguous axis is not the row's. */
    uint32_t widest; /* The widest piece that the dtypes in memory allow, if more than 4. */
    bool large;      /* As pieces_suit says. Only then may the rows be ragged. */
};

const struct rowwise_variant *rowwise_choose(const struct caps *caps,
                                             const struct rowwise_shape *shape);

/* How a kernel divides its rows. kernels/rowwise/rowwise.comp defines the terms. */
struct rowwise_division {
    struct rowwise_variant variant; /* For a narrow dtype, with fewer lanes and more values. */
    uint32_t width;                 /* Of a piece. */
    bool ragged;
    uint64_t segments; /* Of each row. */
};

/* `forced` is NULL, or a variant to use as it is. */
struct rowwise_division rowwise_divide(const struct caps *caps, const struct rowwise_shape *shape,
                                       const struct rowwise_variant *forced);

/* Refuses a name that is not one of this device's. */
MUST_USE enum status rowwise_find_variant(const struct caps *caps, const char *name,
                                          const struct rowwise_variant **out, struct error *err);

void rowwise_list_variants(const struct caps *caps, struct plan_variants *list);
