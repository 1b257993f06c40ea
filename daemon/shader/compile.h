/* Compiles the built-in kernels with shaderc. Several threads may use one compiler at once. */
#pragma once

#include "base/system/blob.h"
#include "proto/base/error.h"

struct shaderc_compiler;

/* Changes whenever the same source might compile to something else. */
extern const char compiler_identity[];

/* Includes come from the embedded files and the prelude, never from the disk. */
MUST_USE enum status builtin_compile(struct shaderc_compiler *compiler, const char *file,
                                     const char *prelude, struct blob *spirv, struct error *err);
