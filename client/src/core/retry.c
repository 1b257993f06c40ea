/* The pauses between the attempts at one request. */
#include "src/core/retry.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "src/core/clock.h"

enum {
    FIRST_BACKOFF_MS = 50,
    LONGEST_BACKOFF_MS = 5000,
    POLL_MS = 100, /* How often should_stop is asked. */
};

/* Returns from half of `ms` to all of it, so that clients that were refused together do not return
 * together. */
static double jitter(double ms)
{
    uint8_t share = 0;
    return getentropy(&share, sizeof share) == 0 ? ms * (1 + share / 255.0) / 2 : ms;
}

gpuserve_status retry_pause(gpuserve_client *client, struct retry *retry, gpuserve_status failure,
                            double asked_ms)
{
    double now_ms = clock_ms();
    if (retry->backoff_ms == 0)
        *retry = (struct retry){now_ms + (double)client->retry_ms, FIRST_BACKOFF_MS};
    if (now_ms + asked_ms >= retry->end_ms)
        return failure;
    double wake_ms = fmin(now_ms + asked_ms + jitter(retry->backoff_ms), retry->end_ms);
    retry->backoff_ms = fmin(2 * retry->backoff_ms, LONGEST_BACKOFF_MS);

    while ((now_ms = clock_ms()) < wake_ms) {
        poll(NULL, 0, (int)fmin(ceil(wake_ms - now_ms), POLL_MS));
        CLIENT_TRY(client_check_stop(client));
    }
    return GPUSERVE_OK;
}

struct phrase retry_make_key(void)
{
    uint64_t bits[2];
    if (getentropy(bits, sizeof bits) != 0)
        return (struct phrase){""};
    return phrase("%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
}
