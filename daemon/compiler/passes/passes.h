/* What is done to a user's SPIR-V, in this order. Each pass relies on those before it, and fills
 * its part of the interface from the module's arena. */
#pragma once

#include "compiler/spirv/spirv.h"
#include "shader/module.h"

/* With no name, the only compute entry point. */
MUST_USE enum status spirv_choose_entry(struct spirv *spirv, const char *name,
                                        struct interface *out, struct error *err);

/* Refuses all but what is known to be safe and that the device has. Afterwards, each pointer leads
 * back through access chains to one variable or parameter. */
MUST_USE enum status spirv_restrict(const struct spirv *spirv, struct error *err);

/* Gives the constants their values, and so finds the workgroup size and whether it is provisional.
 */
MUST_USE enum status spirv_specialise(struct spirv *spirv, const struct module_source *source,
                                      struct interface *out, struct error *err);

/* Finds the size of each type. Afterwards, each array's length is known and positive. */
MUST_USE enum status spirv_measure(struct spirv *spirv, struct error *err);

/* Follows the calls from the entry point, to find what it reads, writes and keeps in memory. */
MUST_USE enum status spirv_trace(struct spirv *spirv, struct interface *out, struct error *err);

/* Describes the bindings and the push constants. */
MUST_USE enum status spirv_reflect(const struct spirv *spirv, struct interface *out,
                                   struct error *err);

/* Writes the module for the driver: one entry point, named main, whose constants are fixed, whose
 * variables start as zero, and whose indices stay in range wherever the driver does not check. */
struct blob spirv_harden(const struct spirv *spirv, const struct interface *interface);

/* For a target that cuts loops short: adds the check of module.h to a finished module. */
MUST_USE enum status loop_check_add(const struct target *target, struct module *module,
                                    struct error *err);
