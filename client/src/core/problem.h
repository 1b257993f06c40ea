/* Turns the daemon's problem documents into statuses. */
#pragma once

#include <jansson.h>

#include "src/core/client.h"

/* True for an object with a code and a detail. Accepts NULL. */
bool problem_is_valid(const json_t *problem);

/* Makes a valid problem the client's error. */
MUST_USE gpuserve_status problem_report(gpuserve_client *client, const json_t *problem);
