/* Whether the engine can still take work: the device may be lost, or the daemon stopping. */
#pragma once

#include "engine/device/executor.h"

struct health {
    const struct executor *compute, *transfer; /* The same one, on a device with one queue. */
    bool stopping;
};

/* Returns the reason why the device has stopped working, or NULL. */
const struct error *health_failure(const struct health *health);
/* For work under way, which may go on while the daemon stops. Fails with STATUS_DEVICE_LOST. */
MUST_USE enum status health_check_device(const struct health *health, struct error *err);
/* For new work. Fails with STATUS_UNAVAILABLE if the device is lost or the daemon is stopping. */
MUST_USE enum status health_check_ready(const struct health *health, struct error *err);
