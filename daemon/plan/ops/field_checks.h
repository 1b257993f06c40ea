/* Checks of the axes and shapes that several ops take. None of them sets an error's pointer. */
#pragma once

#include "plan/ir/op.h"

/* Checks an axis against a shape. A negative one counts from the end. */
MUST_USE enum status axis_resolve(int64_t axis, const struct shape *shape, unsigned *out,
                                  struct error *err);
/* Does the same for a list of axes, and refuses repeats. */
MUST_USE enum status axes_resolve(const struct integers *given, const struct shape *shape,
                                  unsigned out[SHAPE_MAX_RANK], struct error *err);

/* Makes a shape of a list of extents, and refuses negative ones. */
MUST_USE enum status extents_resolve(const struct integers *given, struct shape *out,
                                     struct error *err);

bool shape_broadcasts_to(const struct shape *from, const struct shape *to);

/* Gives the nearest f64. */
double number_as_f64(const struct number *number);
