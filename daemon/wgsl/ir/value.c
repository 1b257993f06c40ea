/* Builds constant values, and converts them between types. */
#include "wgsl/ir/value.h"

#include <inttypes.h>
#include <math.h>

#include "proto/tensor/dtype.h"
#include "proto/tensor/half.h"

struct const_value *wgsl_compose(struct context *cx, struct type *type, struct const_value **parts)
{
    struct const_value *value = MAKE(cx, struct const_value, 1);
    value->type = type;
    value->parts = parts;
    return value;
}

struct const_value *wgsl_zero(struct context *cx, struct type *type)
{
    if (!type->zero)
        type->zero = wgsl_compose(cx, type, NULL);
    return type->zero;
}

struct const_value *wgsl_part(struct context *cx, const struct const_value *value, size_t index)
{
    return value->parts ? value->parts[index] : wgsl_zero(cx, part_type(value->type, index));
}

size_t wgsl_flatten(struct context *cx, const struct const_value *value, union numeric *out)
{
    if (value->type->kind == TYPE_SCALAR) {
        *out = value->number;
        return 1;
    }
    size_t count = 0;
    for (size_t i = 0; i < value->type->count; i++)
        count += wgsl_flatten(cx, wgsl_part(cx, value, i), out + count);
    return count;
}

uint32_t wgsl_number_bits(enum scalar scalar, union numeric number)
{
    if (scalar == SCALAR_F16) {
        uint16_t half;
        dtype_convert(&half, DTYPE_F16, &number.f, DTYPE_F64, 1);
        return half;
    }
    return scalar == SCALAR_F32 ? float_to_bits((float)number.f) : (uint32_t)number.i;
}

union numeric wgsl_number_from_bits(enum scalar scalar, uint32_t bits)
{
    switch (scalar) {
    case SCALAR_F16:
        return (union numeric){.f = f16_to_float((uint16_t)bits)};
    case SCALAR_F32:
        return (union numeric){.f = float_from_bits(bits)};
    case SCALAR_I32:
        return (union numeric){.i = (int32_t)bits};
    case SCALAR_BOOL:
        return (union numeric){.i = bits != 0};
    default:
        return (union numeric){.i = bits};
    }
}

static union numeric narrow(enum scalar scalar, union numeric number)
{
    if (is_abstract(scalar))
        return number;
    return wgsl_number_from_bits(scalar, wgsl_number_bits(scalar, number));
}

bool wgsl_number_fits(enum scalar scalar, union numeric *number)
{
    if (!is_float(scalar))
        return narrow(scalar, *number).i == number->i;
    *number = narrow(scalar, *number);
    return isfinite(number->f);
}

static struct const_value *take_numbers(struct context *cx, struct type *type,
                                        const union numeric **next)
{
    struct const_value *value = wgsl_compose(cx, type, NULL);
    if (type->kind == TYPE_SCALAR) {
        value->number = narrow(type->scalar, *(*next)++);
        return is_float(type->scalar) && !isfinite(value->number.f) ? NULL : value;
    }
    value->parts = MAKE(cx, struct const_value *, type->count);
    for (size_t i = 0; i < type->count; i++) {
        value->parts[i] = take_numbers(cx, part_type(type, i), next);
        if (!value->parts[i])
            return NULL;
    }
    return value;
}

struct const_value *wgsl_value_of(struct context *cx, struct type *type,
                                  const union numeric *numbers)
{
    return take_numbers(cx, type, &numbers);
}

static struct const_value *convert_scalar(struct context *cx, const struct const_value *value,
                                          struct type *type, const char **why)
{
    bool real = is_float(value->type->scalar);
    union numeric number = value->number;
    if (!real && is_float(type->scalar))
        number.f = (double)value->number.i;
    if (wgsl_number_fits(type->scalar, &number))
        return wgsl_value_of(cx, type, &number);
    *why = real ? wgsl_format(cx, "%.9g does not fit in %s", value->number.f, type->name)
                : wgsl_format(cx, "%" PRId64 " does not fit in %s", value->number.i, type->name);
    return NULL;
}

struct const_value *wgsl_value_convert(struct context *cx, struct const_value *value,
                                       struct type *type, const char **why)
{
    if (value->type == type)
        return value;
    if (value->converted && value->converted->type == type)
        return value->converted;
    if (type->kind == TYPE_SCALAR)
        return convert_scalar(cx, value, type, why);

    struct const_value **parts = MAKE(cx, struct const_value *, type->count);
    for (size_t i = 0; i < type->count; i++) {
        parts[i] = wgsl_value_convert(cx, wgsl_part(cx, value, i), part_type(type, i), why);
        if (!parts[i])
            return NULL;
    }
    value->converted = wgsl_compose(cx, type, parts);
    return value->converted;
}
