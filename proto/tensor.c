/* Conversion that refuses to change a user's values. */
#include "proto/tensor.h"

#include <inttypes.h>
#include <math.h>

#include "proto/element_text.h"

enum { BLOCK_COUNT = 128 };

struct range {
    int64_t min;
    uint64_t max;
};

/* Elements widened without loss: floats to f64, signed to i64, the rest to u64. */
struct block {
    enum dtype dtype;
    union {
        double f64[BLOCK_COUNT];
        int64_t i64[BLOCK_COUNT];
        uint64_t u64[BLOCK_COUNT];
    } values;
};

static struct range integer_range(enum dtype dtype)
{
    uint64_t all_bits = UINT64_MAX >> (64 - 8 * dtype_size(dtype));
    if (dtype_kind(dtype) == DTYPE_KIND_SIGNED)
        return (struct range){-(int64_t)(all_bits / 2) - 1, all_bits / 2};
    return (struct range){0, dtype == DTYPE_BOOL ? 1 : all_bits};
}

static bool element_fits(const struct block *block, size_t i, struct range range)
{
    if (block->dtype == DTYPE_F64) {
        double value = block->values.f64[i];
        /* At 64 bits, adding 1 changes nothing. That is right at the top, where max has rounded up
         * already, and refuses -2^63 at the bottom, which lower integers round to. */
        return value == trunc(value) && value > (double)range.min - 1 &&
               value < (double)range.max + 1;
    }
    if (block->dtype == DTYPE_I64 && block->values.i64[i] < 0)
        return block->values.i64[i] >= range.min;
    return block->values.u64[i] <= range.max;
}

static enum status refuse(enum dtype from, const void *element, enum dtype to, struct error *err)
{
    struct range range = integer_range(to);
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "%s does not fit %s, which holds whole numbers from %" PRId64 " to %" PRIu64
                     "; change the value or the dtype",
                     element_text(from, element).chars, dtype_name(to), range.min, range.max);
}

static enum status check_all_fit(const struct tensor *from, enum dtype dtype, struct error *err)
{
    enum dtype_kind kind = dtype_kind(from->type.dtype);
    struct block block = {.dtype = kind == DTYPE_KIND_FLOAT    ? DTYPE_F64
                                   : kind == DTYPE_KIND_SIGNED ? DTYPE_I64
                                                               : DTYPE_U64};
    struct range range = integer_range(dtype);
    size_t size = dtype_size(from->type.dtype);
    size_t count = shape_count(&from->type.shape);
    for (size_t done = 0; done < count; done += BLOCK_COUNT) {
        size_t part = count - done < BLOCK_COUNT ? count - done : BLOCK_COUNT;
        const char *source = (const char *)from->data + done * size;
        dtype_convert(&block.values, block.dtype, source, from->type.dtype, part);
        for (size_t i = 0; i < part; i++) {
            if (!element_fits(&block, i, range))
                return refuse(from->type.dtype, source + i * size, dtype, err);
        }
    }
    return STATUS_OK;
}

enum status tensor_convert_exact(void *to, enum dtype to_dtype, const struct tensor *from,
                                 struct error *err)
{
    if (dtype_kind(to_dtype) != DTYPE_KIND_FLOAT)
        TRY(check_all_fit(from, to_dtype, err));
    dtype_convert(to, to_dtype, from->data, from->type.dtype, shape_count(&from->type.shape));
    return STATUS_OK;
}
