/* Writes the engine's buffers, kernels, plans and device as JSON. Jobs are in job_print.h. */
#pragma once

#include "engine/kernels/registry.h"
#include "engine/requests/buffers.h"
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
/* Writes nothing if the module has no diagnostics. */
void kernel_print_diagnostics(struct text *out, const struct module *module);
