/* The GLSL and WGSL files of this folder, embedded in the daemon at build time. */
#pragma once

#include <stddef.h>
#include <string.h>

struct kernel_file {
    const char *name; /* Relative to kernels/: "lib/base.glsl". */
    const char *text;
    size_t length;
};

extern const struct kernel_file kernel_files[];
extern const size_t kernel_file_count;

/* NULL if there is none. */
static inline const struct kernel_file *kernel_files_find(const char *name)
{
    for (size_t i = 0; i < kernel_file_count; i++)
        if (strcmp(kernel_files[i].name, name) == 0)
            return &kernel_files[i];
    return NULL;
}
