/* Builds the `run` ops that a user would write for the WGSL files in kernels/bench/. */
#pragma once

#include "base/containers/arena.h"
#include "plan/ir/op.h"

enum { WGSL_MAX_BUFFERS = 4, WGSL_MAX_VALUES = 4 };

struct wgsl_call {
    const char *source;
    const char *entry;                     /* NULL if there is only one. */
    const char *buffers[WGSL_MAX_BUFFERS]; /* The bindings, up to the first NULL. */
    uint64_t values[WGSL_MAX_VALUES];      /* The push constants. */
    size_t value_count;
    bool uniform;       /* The values go in one more binding, as a uniform block. */
    uint64_t workgroup; /* For the override of that name, whose default is 256; or 0. */
    uint64_t groups[2]; /* The second may be left 0. */
};

/* The text of "bench/NAME.wgsl", which must exist. */
const char *wgsl_source(const char *file);

/* Returns the source with `old_text`, which must be there, replaced by `new_text`. */
const char *wgsl_edit(struct arena *arena, const char *source, const char *old_text,
                      const char *new_text);

/* Borrows the call's strings. */
struct op *wgsl_op(struct arena *arena, const struct wgsl_call *call);
