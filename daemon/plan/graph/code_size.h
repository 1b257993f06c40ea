/* Estimates and limits the size of fused code, counted in additions. A driver inlines that code
 * several times over, and takes seconds to compile a few hundred additions' worth. */
#pragma once

#include "plan/codegen/elementwise.h"
#include "proto/expr/expr.h"

enum {
    CODE_SIZE_SIMPLE = 1,
    CODE_SIZE_LOAD = 3, /* A dense load of a whole array. */
    CODE_SIZE_RANDOM = 24,

    CODE_LIMIT_MAP = 128,
    CODE_LIMIT_PROLOGUE = 64, /* A kernel loads in several places. */
    CODE_LIMIT_EPILOGUE = 28, /* A matmul stores in dozens. */
};

/* The size of a call with arguments of this dtype, and of a load at arbitrary strides. */
unsigned code_size_of_function(enum function function, enum dtype dtype);

unsigned code_size_of_view(const struct shape *shape);

/* The size of the terms' code, with each load counted as `load_size`. */
unsigned code_size_of_terms(const struct term_list *list, unsigned load_size);
