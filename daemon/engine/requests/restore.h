/* Bringing durable buffers back from the state directory. */
#pragma once

#include "engine/requests/buffer_service.h"
#include "engine/submission/idempotency.h"

/* For an engine that is starting. Runs the loop meanwhile. Damage is no failure, but buffers that
 * do not fit in memory are: to start without them would look as if they had been lost. */
MUST_USE enum status restore_buffers(const struct buffer_service *service,
                                     struct idempotency_table *keys, struct loop *loop,
                                     uint64_t *damaged_files, struct error *err);
