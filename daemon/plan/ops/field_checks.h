/* Checks of the kinds of field that several ops have. None sets a pointer. */
#pragma once

#include "plan/ir/op.h"

/* Checks axes against a shape, counting negative ones from the end, and refuses repeats. */
MUST_USE enum status arguments_axes(const struct integers *given, const struct shape *shape,
                                    unsigned out[SHAPE_MAX_RANK], struct error *err);

/* The same for a field that takes one axis, which is `fallback` if the field is NULL. */
MUST_USE enum status arguments_axis(const struct integers *given, int64_t fallback,
                                    const struct shape *shape, unsigned *out, struct error *err);

/* Extents that are not negative. */
MUST_USE enum status arguments_shape(const struct integers *given, struct shape *out,
                                     struct error *err);

/* The index of `word` among the choices; 0 if it is NULL. `what` is for the message. */
MUST_USE enum status arguments_word(const char *what, const char *word, const char *const *choices,
                                    size_t count, size_t *out, struct error *err);

/* The nearest f64, or `fallback` if the number is NULL. */
double number_as_f64(const struct number *number, double fallback);
