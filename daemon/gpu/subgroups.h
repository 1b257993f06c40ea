/* Decides whether a pipeline asks for full subgroups. */
#pragma once

#include <stddef.h>

#include "base/device/caps.h"

/* Takes a valid module whose workgroups are `width` threads wide. It is true only if the module
 * uses subgroups or cooperative matrices, since Intel's driver then picks its slowest, widest
 * size. */
bool subgroups_must_be_full(const struct caps *caps, uint32_t width, const uint32_t *spirv,
                            size_t word_count);
