/* Says which option of a benchmark an error is about. */
#pragma once

#include "proto/base/error.h"

/* Returns the status, and if that is an error, points it at the option. */
MUST_USE static inline enum status blame(const char *option, enum status status, struct error *err)
{
    return status == STATUS_OK ? STATUS_OK : error_within(err, "/%s", option);
}
