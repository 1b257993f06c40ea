/* Promotion of dtypes, and the table of functions. */
#include "plan/graph/typing.h"

const struct function_rule *function_rule(enum function function)
{
    static const struct function_rule rules[] = {
#define X(name, spelling, glsl, arity, typing)                                                     \
    [FUNCTION_##name] = {"fn_" #glsl, arity, TYPING_##typing},
#include "proto/tables/functions.def"
#undef X
    };
    return &rules[function];
}

/* Both are floats. */
static enum dtype promote_floats(enum dtype a, enum dtype b)
{
    if (a == b)
        return a;
    return a == DTYPE_F64 || b == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32;
}

static enum dtype promote_mixed_signs(enum dtype signed_one, enum dtype unsigned_one)
{
    static const enum dtype twice_as_wide[] = {
        [1] = DTYPE_I16, [2] = DTYPE_I32, [4] = DTYPE_I64, [8] = DTYPE_F64};
    size_t size = dtype_size(unsigned_one);
    return dtype_size(signed_one) > size ? signed_one : twice_as_wide[size];
}

enum dtype dtype_promote(enum dtype a, enum dtype b)
{
    if (a == DTYPE_NONE || b == DTYPE_NONE)
        return a == DTYPE_NONE ? b : a;
    enum dtype low = dtype_kind(a) <= dtype_kind(b) ? a : b;
    enum dtype high = low == a ? b : a;

    if (dtype_is_float(high))
        return dtype_size(low) == 1 ? high : promote_floats(high, dtype_as_float(low));
    if (low == DTYPE_BOOL)
        return high;
    if (dtype_kind(low) != dtype_kind(high))
        return promote_mixed_signs(high, low);
    return dtype_size(low) > dtype_size(high) ? low : high;
}

enum dtype dtype_as_float(enum dtype dtype)
{
    if (dtype_is_float(dtype))
        return dtype;
    return dtype_size(dtype) == 1 ? DTYPE_F16 : DTYPE_F32;
}

enum dtype dtype_computed(enum dtype dtype)
{
    return dtype == DTYPE_F16 || dtype == DTYPE_BF16 ? DTYPE_F32 : dtype;
}

enum dtype dtype_real(enum dtype dtype, const struct caps *caps)
{
    if (dtype_is_float(dtype))
        return dtype;
    return dtype_is_wide_integer(dtype) && caps_has(caps, FEATURE_F64) ? DTYPE_F64 : DTYPE_F32;
}

static enum dtype dtype_alone(const struct tensor *bare, const struct caps *caps)
{
    enum dtype dtype = DTYPE_NONE;
    struct error ignored;
    if (tensor_default_dtype(bare, &dtype, &ignored) != STATUS_OK)
        dtype = DTYPE_F64;
    if (dtype != DTYPE_F64 || caps_has(caps, FEATURE_F64))
        return dtype;
    enum dtype whole = tensor_whole_dtype(bare);
    return whole ? whole : DTYPE_F32;
}

enum dtype dtype_of_bare(const struct tensor *bare, enum dtype beside, const struct caps *caps)
{
    enum dtype held = bare->type.dtype;
    if (beside == DTYPE_NONE)
        return dtype_alone(bare, caps);
    if (dtype_is_float(held) && !dtype_is_float(beside))
        return dtype_real(dtype_alone(bare, caps), caps);
    return beside == DTYPE_BOOL ? held : beside;
}
