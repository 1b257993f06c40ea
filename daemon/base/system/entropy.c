/* Draws on the kernel's random numbers. */
#include "base/system/entropy.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/system/log.h"

uint64_t entropy_u64(void)
{
    uint64_t value = 0;
    while (getrandom(&value, sizeof value, 0) != (ssize_t)sizeof value) {
        if (errno != EINTR) {
            log_write(LOG_ERROR, "getrandom failed with error %d", errno);
            abort();
        }
    }
    return value;
}
