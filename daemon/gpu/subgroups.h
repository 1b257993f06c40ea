/* Decides whether a pipeline asks for full subgroups. Pure. */
#pragma once

#include <stddef.h>

#include "base/device/caps.h"

/* For a valid module whose workgroups are `width` threads wide. Only one that uses subgroups or
 * cooperative matrices asks, since Intel's driver answers with its widest and slowest subgroups. */
bool subgroups_must_be_full(const struct caps *caps, uint32_t width, const uint32_t *spirv,
                            size_t word_count);
