/* Declares, in a built-in kernel's SPIR-V, which floats keep their special values and subnormals,
 * and how they round. GLSL can state such an execution mode for only one width, so we patch the
 * module. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/system/blob.h"

/* Each is also its own bit in a set of widths. */
enum { FLOAT_16 = 16, FLOAT_32 = 32, FLOAT_64 = 64 };

/* Each member is a set of widths. */
struct float_controls {
    unsigned special_values; /* NaN, the infinities and the sign of zero. */
    unsigned subnormals;
    unsigned round_to_even;
};

/* Returns the widths, among those `supported`, for which a kernel may ask to preserve subnormals.
 * Widths that the device cannot control independently must be asked for together or not at all. */
unsigned float_controls_subnormals(unsigned supported, bool f32_apart, bool all_apart);

/* Returns a copy of a valid module with one entry point, with these modes in place of its own. The
 * caller frees it. */
struct blob float_controls_declare(const uint32_t *spirv, size_t word_count,
                                   struct float_controls controls);
