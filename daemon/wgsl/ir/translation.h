/* The input and the output of a translation. */
#pragma once

#include "base/containers/arena.h"
#include "base/device/interface.h"

struct wgsl_params {
    const char *source; /* Need not end with a NUL. */
    size_t size;
    const char *entry; /* NULL if there is only one compute entry point. */
    /* Values for overrides, which are folded into the GLSL. Names are as in the interface. */
    const struct constant_value *constants;
    size_t constant_count;
};

struct wgsl_translation {
    /* Its entry point is main. It uses each binding under its own group and number. */
    const char *glsl;
    /* Has the user's names and types, with `reads` and `writes` as declared and no shared_bytes. It
     * lists the bindings that the entry point uses, and unused ones whose slot is theirs alone. */
    struct interface interface;
    /* A required constant was not given, so a placeholder was used. The source is valid as far as
     * we can tell, but this GLSL must not be run. */
    bool incomplete;
    ARRAY(struct diagnostic) diagnostics; /* On failure. */
};
