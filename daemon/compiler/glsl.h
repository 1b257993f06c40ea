/* shaderc, for users' GLSL. */
#pragma once

#include "shader/module.h"

/* *spirv lives in the module's arena, and keeps every name. A failure adds to its diagnostics. */
MUST_USE enum status glsl_compile(const char *source, size_t size, struct module *module,
                                  struct blob *spirv, struct error *err);
