/* Translates a WGSL compute shader to GLSL for Vulkan. Pure, and safe on any bytes. */
#pragma once

#include "base/containers/arena.h"
#include "base/device/interface.h"
#include "proto/base/error.h"

struct wgsl_params {
    const char *source; /* Need not end with a NUL. */
    size_t size;
    const char *entry; /* NULL if there is only one compute entry point. */
    /* Overrides are worked into the GLSL. Names are as in wgsl_translation's constants. */
    const struct constant_value *constants;
    size_t constant_count;
};

struct wgsl_translation {
    /* Its entry point is main. It uses each binding under its own group and number. */
    const char *glsl;
    /* Bindings and push constants in the user's names and types, but with `reads` and `writes` as
     * declared, and no shared_bytes. It has the bindings that the entry point uses, and those
     * others that share a place with none. */
    struct interface interface;
    /* A required constant was not given, so a stand-in took its place: the source is sound as far
     * as can be told, but this is not to be run. */
    bool incomplete;
    ARRAY(struct diagnostic) diagnostics; /* On failure. */
};

/* *out lives in `arena`. Fails with STATUS_COMPILE_ERROR, or STATUS_UNSUPPORTED for what is valid
 * but not for compute on buffers, with a diagnostic either way; or with STATUS_INVALID_ARGUMENT for
 * a wrong entry or constant. */
MUST_USE enum status wgsl_translate(const struct wgsl_params *params, struct arena *arena,
                                    struct wgsl_translation *out, struct error *err);
