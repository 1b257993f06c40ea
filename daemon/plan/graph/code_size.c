/* The figures follow the time that lavapipe takes to compile a chain of each function. */
#include "plan/graph/code_size.h"

#include "plan/graph/typing.h"

enum { SIZE_SERIES = 6, SIZE_REDUCED = 12, SIZE_POWER = 32 };

unsigned code_size_of_function(enum function function, enum dtype dtype)
{
    switch (function) {
    case FUNCTION_POW:
        /* The power of 64-bit integers is short but loops 64 times, and a reduction's thread takes
         * 256 elements. Four in one kernel would pass Mesa 22's limit of 65,535 iterations. */
        return dtype_is_float(dtype) || dtype_size(dtype) == 8 ? SIZE_POWER : SIZE_REDUCED;
    case FUNCTION_FLOOR_DIVIDE:
    case FUNCTION_REMAINDER:
        return dtype_is_float(dtype) ? SIZE_REDUCED : SIZE_SERIES;
    case FUNCTION_SIN:
    case FUNCTION_COS:
    case FUNCTION_TAN:
    case FUNCTION_ASINH:
    case FUNCTION_ACOSH:
    case FUNCTION_LOGADDEXP:
        return SIZE_REDUCED;
    case FUNCTION_COPYSIGN:
        return CODE_SIZE_SIMPLE;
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

unsigned code_size_of_terms(const struct term_list *list, unsigned load_size)
{
    unsigned size = 0;
    for (size_t i = 0; i < list->terms.count; i++) {
        const struct term *term = list->terms.items[i];
        size += term->kind == TERM_LOAD ? load_size : term->code_size;
    }
    return size;
}
