/* What a kernel is made from, and what came of making it. */
#pragma once

#include "gpu/pipeline.h"
#include "plan/ir/plan.h"
#include "shader/module.h"

struct build_tools {
    struct gpu *gpu;
    struct shaders *shaders;
    struct module_limits limits;
};

struct build {
    struct arena arena; /* Holds the sources. */
    struct plan_kernel built_in;
    struct module_source *user; /* NULL for a built-in kernel. */

    enum status status;
    struct error error;
    struct pipeline *pipeline; /* NULL after a failure, or while a required constant is missing. */
    struct module module;      /* Of a user's kernel. */
    bool from_disk;
};

/* These two fill a zeroed build with a copy of the source. */
void build_init(struct build *build, const struct plan_kernel *source);
void build_init_user(struct build *build, const struct module_source *source);

/* Blocks, so it is for a worker. */
void build_run(struct build *build, const struct build_tools *tools);

/* Of the host's memory, but for what the driver holds. */
uint64_t build_bytes(const struct build *build);
void build_free(struct build *build, const struct build_tools *tools);
