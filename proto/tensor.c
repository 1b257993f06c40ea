/* Conversion that refuses to change a user's values. */
#include "proto/tensor.h"

#include <math.h>
#include <string.h>

#include "proto/dtype_default.h"
#include "proto/element_text.h"

static const void *element_at(const struct tensor *tensor, size_t index)
{
    return (const char *)tensor->data + index * dtype_size(tensor->type.dtype);
}

static struct numeral numeral_at(const struct tensor *tensor, size_t index)
{
    if (tensor->numerals)
        return tensor->numerals[index];
    enum dtype dtype = tensor->type.dtype;
    enum dtype wide = dtype_kind(dtype) == DTYPE_KIND_FLOAT    ? DTYPE_F64
                      : dtype_kind(dtype) == DTYPE_KIND_SIGNED ? DTYPE_I64
                                                               : DTYPE_U64;
    union {
        double f64;
        int64_t i64;
        uint64_t u64;
    } value;
    if (dtype == wide)
        memcpy(&value, element_at(tensor, index), sizeof value);
    else
        dtype_convert(&value, wide, element_at(tensor, index), dtype, 1);
    if (wide == DTYPE_F64)
        return (struct numeral){.nearest = value.f64};
    return wide == DTYPE_I64 ? numeral_from_i64(value.i64) : numeral_from_u64(value.u64);
}

/* A quick pass, which spares most tensors a closer look at each element. */
static bool is_within(const struct tensor *tensor, double bound)
{
    double block[512];
    bool within = true;
    size_t count = shape_count(&tensor->type.shape);
    for (size_t done = 0; within && done < count; done += COUNT_OF(block)) {
        size_t part = count - done < COUNT_OF(block) ? count - done : COUNT_OF(block);
        dtype_convert(block, DTYPE_F64, element_at(tensor, done), tensor->type.dtype, part);
        for (size_t i = 0; i < part; i++)
            within &= !(fabs(block[i]) > bound);
    }
    return within;
}

enum status tensor_convert_exact(void *to, enum dtype to_dtype, const struct tensor *from,
                                 struct error *err)
{
    size_t count = shape_count(&from->type.shape), size = dtype_size(to_dtype);
    if (dtype_kind(to_dtype) == DTYPE_KIND_FLOAT && !from->numerals &&
        is_within(from, to_dtype == DTYPE_F16 ? 65504 : 0x1p127)) {
        dtype_convert(to, to_dtype, from->data, from->type.dtype, count);
        return STATUS_OK;
    }
    for (size_t i = 0; i < count; i++) {
        struct numeral numeral = numeral_at(from, i);
        if (!numeral_store(&numeral, to_dtype, (char *)to + i * size))
            return numeral_refuse(element_text(from->type.dtype, element_at(from, i)).chars,
                                  to_dtype, err);
    }
    return STATUS_OK;
}

enum dtype tensor_default_dtype(const struct tensor *tensor)
{
    if (tensor->type.dtype == DTYPE_BOOL)
        return DTYPE_BOOL;
    if (!tensor->numerals && is_within(tensor, F32_WHOLE_LIMIT))
        return DTYPE_F32;
    struct dtype_default choice = {0};
    for (size_t i = 0, count = shape_count(&tensor->type.shape); i < count; i++) {
        struct numeral numeral = numeral_at(tensor, i);
        dtype_default_add(&choice, &numeral);
    }
    enum dtype dtype = DTYPE_NONE;
    struct error ignored;
    return dtype_default_choose(&choice, &dtype, &ignored) == STATUS_OK ? dtype : DTYPE_I64;
}
