/* Plans jobs that are written as JSON, for a large GPU that need not be there.
 *
 * The buffers are x, y and w, f32 [1024,1024]; v, f32 [1024]; cube, f32 [64,64,64]; and for each
 * dtype one of shape [4] with a name such as a_u8. A name such as f16_3x4096 is a buffer of that
 * dtype and shape. */
#pragma once

#include "plan/planner.h"
#include "unit.h"

enum { MATRIX_BYTES = 1024 * 1024 * 4 };

struct planned {
    enum status status;
    struct plan plan;
    struct error err;
};

/* Takes ' for ", to keep the cases readable. What it returns lasts until the next call. */
const struct planned *try_plan(const char *job);

/* The same for a job that must be accepted, given as the items of its list of ops. */
const struct plan *plan_ops(const char *ops);

uint64_t count_dispatches(const struct plan *plan);
