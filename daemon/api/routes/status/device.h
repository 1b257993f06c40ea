/* The device, as replies describe it. */
#pragma once

#include "base/device/caps.h"
#include "proto/text/text.h"

/* Writes the members that say which device it is into an open object. */
void device_write_identity(struct text *out, const struct caps *caps);
