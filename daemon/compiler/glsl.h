/* Compiles users' GLSL with shaderc. */
#pragma once

#include "shader/module.h"

/* *spirv is in the module's arena, and keeps every name. A failure adds diagnostics to the
 * module. */
MUST_USE enum status glsl_compile(const char *source, size_t size, struct module *module,
                                  struct blob *spirv, struct error *err);
