/* One element of a tensor as text. */
#pragma once

#include "proto/tensor/dtype.h"

struct element_text {
    char chars[32];
    size_t length;
    bool finite; /* Else it is NaN, Infinity or -Infinity, which JSON needs in quotes. */
};

/* A float gets the fewest digits that read back as the same value of its own dtype, directly or by
 * way of a double: 19, 0.1, 1.5e-7, -0.0. The element needs no alignment. */
struct element_text element_text(enum dtype dtype, const void *element);
