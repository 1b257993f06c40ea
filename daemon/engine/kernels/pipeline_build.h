/* One build of a kernel: its source, and the pipeline or error that came of it. */
#pragma once

#include "gpu/pipeline.h"
#include "plan/ir/plan.h"
#include "shader/module.h"

struct build_tools {
    struct gpu *gpu;
    struct shaders *shaders;
    struct module_limits limits;
};

struct kernel_build {
    struct arena arena; /* Holds the sources. */
    struct plan_kernel built_in;
    struct module_source *user; /* NULL for a built-in kernel. */

    enum status status;
    struct error error;
    struct pipeline *pipeline; /* NULL after a failure, or while a required constant is missing. */
    struct module module;      /* Of a user's kernel. */
    bool from_disk;
};

/* The build must have its source, and be otherwise zeroed. This blocks, so it is for a worker. */
void build_run(struct kernel_build *build, const struct build_tools *tools);
