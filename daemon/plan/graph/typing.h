/* The dtype rules of elementwise ops. They are NumPy 2's, except that integers become f32, not
 * f64. */
#pragma once

#include "plan/graph/graph.h"

/* proto/tables/functions.def explains these. */
enum typing {
    TYPING_NUMERIC,
    TYPING_SIGNED,
    TYPING_INTEGRAL,
    TYPING_BITWISE,
    TYPING_SHIFT,
    TYPING_ROUNDING,
    TYPING_FLOAT,
    TYPING_QUOTIENT,
    TYPING_COMPARE,
    TYPING_CLASSIFY,
    TYPING_SELECT,
};

struct function_rule {
    const char *glsl;
    unsigned arity;
    enum typing typing;
};

const struct function_rule *function_rule(enum function function);

/* The smallest dtype that holds both. Either may be DTYPE_NONE. */
enum dtype dtype_promote(enum dtype a, enum dtype b);
/* The smallest float that suits this dtype. An integer never becomes f64. */
enum dtype dtype_as_float(enum dtype dtype);
/* The float to compute in: f64 for a wide integer if the device has f64, and f32 for other
 * integers. */
enum dtype dtype_real(enum dtype dtype, const struct caps *caps);
/* What arithmetic on it is done in: f32 for f16 and bf16, and otherwise itself. */
enum dtype dtype_computed(enum dtype dtype);
/* The dtype that a bare operand takes beside a typed one, or beside DTYPE_NONE. Values that no
 * dtype holds get a float, and checker_check_bare refuses them. */
enum dtype dtype_of_bare(const struct tensor *bare, enum dtype beside, const struct caps *caps);

static inline bool dtype_is_float(enum dtype dtype)
{
    return dtype_kind(dtype) == DTYPE_KIND_FLOAT;
}

static inline bool dtype_is_integer(enum dtype dtype)
{
    return dtype_kind(dtype) == DTYPE_KIND_SIGNED || dtype_kind(dtype) == DTYPE_KIND_UNSIGNED;
}

/* Whether it has whole numbers that f32 would change. */
static inline bool dtype_is_wide_integer(enum dtype dtype)
{
    return dtype_is_integer(dtype) && dtype_size(dtype) >= sizeof(int32_t);
}
