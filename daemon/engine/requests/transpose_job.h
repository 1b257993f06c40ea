/* Reverses a version's axes on the device, which turns row-major into column-major and back. This
 * way a transfer never needs the whole array on the host. */
#pragma once

#include "engine/buffers/version.h"
#include "engine/submission/batch.h"

/* Writes the transpose of *source to `name`. If that is NULL, the transpose gets no name, and
 * replaces the reference in *source. The caller releases *out. */
MUST_USE enum status transpose_job_submit(const struct submitter *submitter, const char *namespace,
                                          const char *name, enum durability durability,
                                          struct version **source, struct job **out,
                                          struct error *err);

/* Returns STATUS_PENDING until the job has ended, and then its outcome. */
MUST_USE enum status transpose_job_await(struct job *job, struct waiter *waiter, struct error *err);
