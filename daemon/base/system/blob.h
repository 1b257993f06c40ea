/* Bytes from malloc, which whoever receives them frees. */
#pragma once

#include <stddef.h>

struct blob {
    void *bytes;
    size_t size;
};
