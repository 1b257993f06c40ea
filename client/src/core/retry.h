/* The pauses between the attempts at one request. */
#pragma once

#include "src/core/client.h"

/* Start with a zeroed one. */
struct retry {
    double end_ms;
    double backoff_ms;
};

/* Pauses for the next attempt, at least as long as the daemon asked, and gives GPUSERVE_OK. Gives
 * `failure` at once if that would overrun the client's retry_ms. */
MUST_USE gpuserve_status retry_pause(gpuserve_client *client, struct retry *retry,
                                     gpuserve_status failure, double asked_ms);

/* An idempotency key that nobody else has, or "" if the system has no randomness to give. */
struct phrase retry_make_key(void);
