/* The members of a kernel's document, and of a problem with its source. */
#pragma once

#include "engine/kernels/registry.h"
#include "proto/text/text.h"

/* Writes what is known about a kernel without compiling it. */
void kernel_print_summary(struct text *out, const struct named_kernel *kernel);
void kernel_print_interface(struct text *out, const struct interface *interface);

/* Writes nothing if the module has no diagnostics. */
void kernel_print_diagnostics(struct text *out, const struct module *module);
