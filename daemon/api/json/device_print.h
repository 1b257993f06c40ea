/* Writes which device the daemon has, for GET /v1/device and for benchmark reports. */
#pragma once

#include "base/device/caps.h"
#include "proto/text/text.h"

/* Writes the members into an open object. */
void device_print_identity(struct text *out, const struct caps *caps);
