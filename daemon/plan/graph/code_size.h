/* How much code a formula makes, in additions' worth. A driver inlines all of it several times
 * over, and takes seconds to compile a few hundred. */
#pragma once

#include "proto/expr/expr.h"

enum {
    CODE_SIZE_SIMPLE = 1,
    CODE_SIZE_LOAD = 3, /* Of a whole array, in order. */
    CODE_SIZE_RANDOM = 24,

    CODE_LIMIT_MAP = 128,
    CODE_LIMIT_SOURCES = 64,  /* A kernel loads in several places. */
    CODE_LIMIT_EPILOGUE = 28, /* A matmul stores in dozens. */
};

/* For arguments of this dtype. */
unsigned code_size_of_function(enum function function, enum dtype dtype);

/* Of a load at any strides. */
unsigned code_size_of_view(const struct shape *shape);
