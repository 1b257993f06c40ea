/* JSON objects that a caller is writing, and the first thing that went wrong with them. */
#pragma once

#include "src/core/client.h"

struct draft {
    struct text json; /* The objects, with commas between them. */
    size_t count;
    struct error error; /* Its status is STATUS_OK until a failure. */
};

struct gpuserve_ops {
    struct draft draft;
};

/* Fails as the writing did. `draft` is NULL if it could not be opened. */
MUST_USE enum status draft_check(const struct draft *draft, struct error *err);

/* Starts the next object. False, with nothing done, if there has been a failure. */
bool draft_begin(struct draft *draft);

/* Appends the ops as an array, or fails as their writing did. */
MUST_USE enum status draft_write_ops(struct text *out, const gpuserve_ops *ops, struct error *err);
