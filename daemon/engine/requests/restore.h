/* Loads durable buffers and idempotency keys from the state directory. */
#pragma once

#include "engine/requests/buffer_service.h"
#include "engine/submission/idempotency.h"

/* For an engine that is starting; it runs the loop. Damaged files are only counted, but it fails if
 * the buffers do not fit in memory, since starting without them would look like losing them. */
MUST_USE enum status restore_buffers(const struct buffer_service *service,
                                     struct idempotency_table *keys, struct loop *loop,
                                     uint64_t *damaged_files, struct error *err);
