/* Translates a WGSL compute shader to GLSL for Vulkan. It does no I/O, and is safe on any bytes. */
#pragma once

#include "wgsl/ir/translation.h"

/* *out is allocated in `arena`. Invalid WGSL gives STATUS_COMPILE_ERROR, and valid WGSL that is not
 * compute on buffers gives STATUS_UNSUPPORTED; both come with a diagnostic. An unknown entry point
 * or constant gives STATUS_INVALID_ARGUMENT. */
MUST_USE enum status wgsl_translate(const struct wgsl_params *params, struct arena *arena,
                                    struct wgsl_translation *out, struct error *err);
