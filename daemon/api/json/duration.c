/* Checks a length of time that a client gave. The upper bound keeps sums of times far from
 * overflow. */
#include "api/json/duration.h"

#include <math.h>

#include "base/system/clock.h"

#define MAX_NS (NS_PER_SECOND * 60 * 60 * 24 * 3650)

enum status duration_check(double amount, uint64_t unit_ns, uint64_t *out_ns, struct error *err)
{
    double most = (double)MAX_NS / (double)unit_ns;
    if (amount <= 0 || amount > most)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "%g is not above 0 and at most %.0f; leave it out for no limit", amount,
                         most);
    *out_ns = (uint64_t)ceil(amount * (double)unit_ns);
    return STATUS_OK;
}
