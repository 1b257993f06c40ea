/* The passes over a user's SPIR-V, in the order that they run. Each relies on those before it, and
 * fills its part of the interface from the module's arena. */
#pragma once

#include "compiler/spirv/spirv.h"
#include "shader/module.h"

/* If `name` is NULL, the module must have exactly one compute entry point. */
MUST_USE enum status spirv_choose_entry(struct spirv *spirv, const char *name,
                                        struct interface *out, struct error *err);

/* Refuses anything that is not known to be safe, or that the device lacks. Afterwards, each pointer
 * leads back through access chains to one variable or parameter. */
MUST_USE enum status spirv_restrict(const struct spirv *spirv, struct error *err);

/* Gives the constants their values, finds the workgroup size and sets `provisional`. */
MUST_USE enum status spirv_specialise(struct spirv *spirv, const struct module_source *source,
                                      struct interface *out, struct error *err);

/* Finds the size of each type. Afterwards, each array's length is known and positive. */
MUST_USE enum status spirv_size_types(struct spirv *spirv, struct error *err);

/* Follows the calls from the entry point, to find what it reads, writes and keeps in memory. */
MUST_USE enum status spirv_find_reachable(struct spirv *spirv, struct interface *out,
                                          struct error *err);

/* Describes the bindings and the push constants. */
MUST_USE enum status spirv_reflect(const struct spirv *spirv, struct interface *out,
                                   struct error *err);

/* Writes the module for the driver: one entry point, named main, whose constants are fixed, whose
 * variables start as zero, and whose indices stay in range wherever the driver does not check. */
struct blob spirv_harden(const struct spirv *spirv, const struct interface *interface);

/* Adds the workarounds of loop_check.c to a finished module, if the driver ends long loops
 * early. */
MUST_USE enum status loop_check_add(const struct target *target, struct module *module,
                                    struct error *err);
