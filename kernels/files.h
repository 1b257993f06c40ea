/* The GLSL files of this folder, embedded in the daemon at build time. */
#pragma once

#include <stddef.h>

struct kernel_file {
    const char *name; /* Relative to kernels/: "lib/base.glsl". */
    const char *text;
    size_t length;
};

extern const struct kernel_file kernel_files[];
extern const size_t kernel_file_count;
