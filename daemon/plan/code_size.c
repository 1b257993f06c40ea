/* The figures follow the time that lavapipe takes to compile a chain of each function. */
#include "plan/code_size.h"

#include "plan/typing.h"

enum { SIZE_SERIES = 6, SIZE_REDUCED = 12, SIZE_POWER = 32 };

unsigned code_size_of_function(enum function function, enum dtype dtype)
{
    switch (function) {
    case FUNCTION_POW:
        return dtype_is_float(dtype) ? SIZE_POWER : SIZE_REDUCED;
    case FUNCTION_FLOOR_DIVIDE:
    case FUNCTION_REMAINDER:
        return dtype_is_float(dtype) ? SIZE_REDUCED : SIZE_SERIES;
    case FUNCTION_SIN:
    case FUNCTION_COS:
    case FUNCTION_TAN:
        return SIZE_REDUCED;
    default:
        return function_rule(function)->typing == TYPING_FLOAT ? SIZE_SERIES : CODE_SIZE_SIMPLE;
    }
}

unsigned code_size_of_view(const struct shape *shape)
{
    unsigned size = 0;
    for (unsigned i = 0; i < shape->rank; i++)
        size += shape->dims[i] > 1;
    return size;
}
