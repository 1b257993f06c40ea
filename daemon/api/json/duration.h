/* Lengths of time that clients give: a ttl or a timeout. */
#pragma once

#include <stdint.h>

#include "proto/base/error.h"

/* `amount` counts units of `unit_ns`, and must be above 0 and at most ten years. */
MUST_USE enum status duration_check(double amount, uint64_t unit_ns, uint64_t *out_ns,
                                    struct error *err);
