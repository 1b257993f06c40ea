/* Plans a request's batch again on a worker, when batch_prepare says that it needs one. */
#pragma once

#include "api/core/request.h"
#include "engine/submission/batch.h"

/* Reserves `work_bytes` of the parse budget first. Returns STATUS_PENDING. */
MUST_USE enum status replan_on_worker(struct request *request, struct batch *batch,
                                      uint64_t work_bytes, struct error *err);
