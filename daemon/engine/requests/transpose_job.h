/* Reverses a version's axes on the device, which turns row-major into column-major and back. A
 * transfer does this there so that it never needs the whole array on the host. */
#pragma once

#include "engine/buffers/version.h"

/* Submits a job that writes the transpose of `source` to this name. The caller holds *out. */
MUST_USE enum status transposition_submit(struct engine *engine, struct version *source,
                                          const char *namespace, const char *name,
                                          enum durability durability, struct job **out,
                                          struct error *err);

/* STATUS_PENDING until that job has ended, and then how it did. */
MUST_USE enum status transposition_await(struct job *job, struct waiter *waiter, struct error *err);
