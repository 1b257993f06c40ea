/* Checks of the axes and shapes that several ops take. */
#include "plan/ops/field_checks.h"

#include <inttypes.h>

#include "plan/ir/view.h"

enum status axis_resolve(int64_t axis, const struct shape *shape, unsigned *out, struct error *err)
{
    int64_t rank = shape->rank;
    if (axis < -rank || axis >= rank)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "there is no axis %" PRId64 " in shape %s, which has %" PRId64
                         "; they count from 0, or back from -1",
                         axis, shape_text(shape).chars, rank);
    *out = (unsigned)(axis < 0 ? axis + rank : axis);
    return STATUS_OK;
}

enum status axes_resolve(const struct integers *given, const struct shape *shape,
                         unsigned out[SHAPE_MAX_RANK], struct error *err)
{
    bool seen[SHAPE_MAX_RANK] = {0};
    for (size_t i = 0; i < given->count; i++) {
        unsigned axis = 0;
        TRY(axis_resolve(given->items[i], shape, &axis, err));
        if (seen[axis])
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "axis %u is given twice; name each at most once", axis);
        seen[axis] = true;
        out[i] = axis;
    }
    return STATUS_OK;
}

enum status extents_resolve(const struct integers *given, struct shape *out, struct error *err)
{
    if (given->count > SHAPE_MAX_RANK)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the shape has %zu axes, and the limit is %d", given->count,
                         SHAPE_MAX_RANK);
    *out = (struct shape){.rank = (unsigned)given->count};
    for (size_t i = 0; i < given->count; i++) {
        if (given->items[i] < 0)
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "an extent is %" PRId64 ", and must be 0 or more", given->items[i]);
        out->dims[i] = (uint64_t)given->items[i];
    }
    return shape_check(out, err);
}

bool shape_broadcasts_to(const struct shape *from, const struct shape *to)
{
    struct shape both;
    return shape_broadcast(from, to, &both) && shape_equal(&both, to);
}

double number_as_f64(const struct number *number)
{
    double value = 0;
    dtype_convert(&value, DTYPE_F64, &number->value, number->dtype, 1);
    return value;
}
