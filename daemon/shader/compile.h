/* shaderc, for our own GLSL. A compiler may be used by several threads at once. */
#pragma once

#include "base/system/blob.h"
#include "proto/base/error.h"

struct shaderc_compiler;

/* Changes whenever the same source might compile to something else. */
extern const char compiler_identity[];

/* NULL if there is no memory. */
struct shaderc_compiler *compiler_create(void);
/* Accepts NULL. */
void compiler_destroy(struct shaderc_compiler *compiler);

/* Includes come from the embedded files and the prelude, never from the disk. */
MUST_USE enum status compiler_run(struct shaderc_compiler *compiler, const char *file,
                                  const char *prelude, struct blob *spirv, struct error *err);
