/* Reverses a version's axes on the device, which turns row-major into column-major and back. A
 * transfer does this there so that it never needs the whole array on the host. */
#pragma once

#include "engine/version.h"

/* A zeroed one has not started. */
struct transposition {
    struct job *job;
    struct version *result;
    bool done;
};

/* Replaces *held, which is ready, with its transpose; does nothing more once it has succeeded. */
MUST_USE enum status transposition_run(struct transposition *transposition, struct engine *engine,
                                       struct version **held, struct waiter *waiter,
                                       struct error *err);

/* At any time, after the waiter has left its list. */
void transposition_free(struct transposition *transposition);
