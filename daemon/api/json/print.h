/* Writes the engine's buffers, kernels, programs, plans and device as JSON. Jobs are in
 * job_print.h. */
#pragma once

#include "engine/registry/registry.h"
#include "engine/requests/buffers.h"
#include "plan/ir/op.h"
#include "plan/ir/plan.h"
#include "proto/text/text.h"

void buffer_print_info(struct text *out, const struct buffer_info *info);
/* The answer to ?explain=true. */
void plan_print(struct text *out, const struct plan *plan);

/* The rest write members into an open object. */
void buffer_print_fields(struct text *out, const struct buffer_info *info);
void device_print_identity(struct text *out, const struct caps *caps);
/* Writes what is known about a kernel without compiling it. */
void kernel_print_summary(struct text *out, const struct named_kernel *kernel);
void kernel_print_interface(struct text *out, const struct interface *interface);
/* Writes a program's "params", without their defaults, its "batch" and how many ops it has. */
void program_print_summary(struct text *out, const struct program *program);
/* Writes nothing if the module has no diagnostics. */
void kernel_print_diagnostics(struct text *out, const struct module *module);
