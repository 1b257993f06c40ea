/* Axes, shapes and words. */
#include "plan/ops/field_checks.h"

#include <inttypes.h>
#include <string.h>

#include "base/system/alloc.h"

enum status arguments_axes(const struct integers *given, const struct shape *shape,
                           unsigned out[SHAPE_MAX_RANK], struct error *err)
{
    int64_t rank = shape->rank;
    bool seen[SHAPE_MAX_RANK] = {0};
    for (size_t i = 0; i < given->count; i++) {
        int64_t axis = given->items[i];
        if (axis < -rank || axis >= rank)
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "there is no axis %" PRId64 " in shape %s, which has %" PRId64
                             "; they count from 0, or back from -1",
                             axis, shape_text(shape).chars, rank);
        axis += axis < 0 ? rank : 0;
        if (seen[axis])
            return error_set(err, STATUS_INVALID_ARGUMENT,
                             "axis %" PRId64 " is given twice; name each at most once", axis);
        seen[axis] = true;
        out[i] = (unsigned)axis;
    }
    return STATUS_OK;
}

enum status arguments_axis(const struct integers *given, int64_t fallback,
                           const struct shape *shape, unsigned *out, struct error *err)
{
    if (given && given->count != 1)
        return error_set(err, STATUS_INVALID_ARGUMENT, "this op takes one axis, not %zu",
                         given->count);
    unsigned axes[SHAPE_MAX_RANK] = {0};
    TRY(arguments_axes(given ? given : &(struct integers){&fallback, 1}, shape, axes, err));
    *out = axes[0];
    return STATUS_OK;
}

enum status arguments_shape(const struct integers *given, struct shape *out, struct error *err)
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

enum status arguments_word(const char *what, const char *word, const char *const *choices,
                           size_t count, size_t *out, struct error *err)
{
    for (*out = 0; *out < count; ++*out)
        if (!word || strcmp(word, choices[*out]) == 0)
            return STATUS_OK;

    struct text list = {0};
    for (size_t i = 0; i < count; i++)
        text_printf(&list, "%s%s", i ? ", " : "", choices[i]);
    enum status status =
        error_set(err, STATUS_INVALID_ARGUMENT, "there is no %s \"%.64s\"; it can be one of: %s",
                  what, word, alloc_checked_text(&list));
    text_free(&list);
    return status;
}

double number_as_f64(const struct number *number, double fallback)
{
    if (number)
        dtype_convert(&fallback, DTYPE_F64, &number->value, number->dtype, 1);
    return fallback;
}
