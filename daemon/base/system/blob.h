/* A block of bytes with its size. Unless it is in an arena, whoever receives it frees it. */
#pragma once

#include <stddef.h>

struct blob {
    void *bytes;
    size_t size;
};
