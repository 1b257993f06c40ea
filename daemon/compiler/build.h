/* The two halves of the child's work. Either may crash or hang on a hostile source. */
#pragma once

#include "shader/module.h"
#include "shader/target.h"

/* Compiles a source to hardened SPIR-V, without a device. Fills *out as module_build does. */
MUST_USE enum status build_module(const struct target *target, const struct module_source *source,
                                  struct module *out, struct error *err);

/* Has the driver compile the module without running it, and stores the driver's cache in it. */
MUST_USE enum status build_test_pipeline(const struct target *target, struct module *module,
                                         struct error *err);
