/* A folder of text files that the build has put into the program, with cmake/Embed.cmake. */
#pragma once

#include <stddef.h>
#include <string.h>

struct embedded_file {
    const char *name; /* Relative to the folder: "lib/base.glsl". */
    const char *text;
    size_t length;
};

struct embedded_files {
    const struct embedded_file *items;
    size_t count;
};

/* NULL if there is none. */
static inline const struct embedded_file *embedded_find(const struct embedded_files *files,
                                                        const char *name)
{
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->items[i].name, name) == 0)
            return &files->items[i];
    return NULL;
}
