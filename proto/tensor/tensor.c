/* Conversion that refuses to change a user's values. */
#include "proto/tensor/tensor.h"

#include <math.h>
#include <string.h>

#include "proto/tensor/element_text.h"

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

enum status tensor_check_range(const struct tensor *tensor, enum dtype to_dtype, struct error *err)
{
    uint64_t block[512];
    size_t count = shape_count(&tensor->type.shape);
    for (size_t done = 0; done < count; done += COUNT_OF(block)) {
        size_t length = count - done < COUNT_OF(block) ? count - done : COUNT_OF(block);
        const struct tensor part = {.type = {tensor->type.dtype, {1, {length}}},
                                    .data = (void *)element_at(tensor, done),
                                    .numerals = tensor->numerals ? tensor->numerals + done : NULL};
        TRY(tensor_convert_exact(block, to_dtype, &part, err));
    }
    return STATUS_OK;
}

void tensor_cast(void *to, enum dtype to_dtype, const struct tensor *from)
{
    size_t count = shape_count(&from->type.shape), size = dtype_size(to_dtype);
    dtype_convert(to, to_dtype, from->data, from->type.dtype, count);
    for (size_t i = 0; from->numerals && i < count; i++) {
        uint64_t element = 0;
        if (numeral_store(&from->numerals[i], to_dtype, &element))
            memcpy((char *)to + i * size, &element, size);
    }
}

enum dtype tensor_whole_dtype(const struct tensor *tensor)
{
    if (dtype_kind(tensor->type.dtype) != DTYPE_KIND_FLOAT)
        return tensor->type.dtype == DTYPE_U64 ? DTYPE_U64 : DTYPE_I64;
    struct error ignored;
    if (tensor_check_range(tensor, DTYPE_I64, &ignored) == STATUS_OK)
        return DTYPE_I64;
    return tensor_check_range(tensor, DTYPE_U64, &ignored) == STATUS_OK ? DTYPE_U64 : DTYPE_NONE;
}

void tensor_add_to_default(const struct tensor *tensor, struct dtype_default *choice)
{
    for (size_t i = 0, count = shape_count(&tensor->type.shape); i < count; i++) {
        struct numeral numeral = numeral_at(tensor, i);
        dtype_default_add(choice, &numeral);
    }
}

enum status tensor_default_dtype(const struct tensor *tensor, enum dtype *out, struct error *err)
{
    *out = tensor->type.dtype == DTYPE_BOOL ? DTYPE_BOOL : DTYPE_F32;
    if (*out == DTYPE_BOOL || (!tensor->numerals && is_within(tensor, F32_WHOLE_LIMIT)))
        return STATUS_OK;
    struct dtype_default choice = {0};
    tensor_add_to_default(tensor, &choice);
    return dtype_default_choose(&choice, out, err);
}
