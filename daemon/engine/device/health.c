/* Turns a lost device or a stopping daemon into the error that a request gets. */
#include "engine/device/health.h"

const struct error *health_failure(const struct health *health)
{
    const struct error *failure = executor_failure(health->compute);
    return failure ? failure : executor_failure(health->transfer);
}

enum status health_check_device(const struct health *health, struct error *err)
{
    const struct error *failure = health_failure(health);
    return failure ? error_set(err, STATUS_DEVICE_LOST, "%s", failure->detail) : STATUS_OK;
}

enum status health_check_ready(const struct health *health, struct error *err)
{
    if (health_check_device(health, err) != STATUS_OK)
        return err->status = STATUS_UNAVAILABLE;
    if (health->stopping)
        return error_set(err, STATUS_UNAVAILABLE,
                         "the daemon is stopping; try again once it is back");
    return STATUS_OK;
}
