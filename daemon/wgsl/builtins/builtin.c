/* The table of operators and built-in functions. */
#include "wgsl/builtins/builtin.h"

#include <math.h>
#include <string.h>

enum {
    NONE = 1 << SCALAR_BOOL, /* For a row that has no S: any one scalar, to try it once. */
    BOOL = 1 << SCALAR_BOOL,
    I32 = 1 << SCALAR_I32,
    U32 = 1 << SCALAR_U32,
    F32 = 1 << SCALAR_F32,
    F16 = 1 << SCALAR_F16,
    ABSTRACT_INT = 1 << SCALAR_ABSTRACT_INT,
    ABSTRACT_FLOAT = 1 << SCALAR_ABSTRACT_FLOAT,
    INT32 = I32 | U32,
    SIGNED = ABSTRACT_INT | I32,
    INTEGER = ABSTRACT_INT | INT32,
    FLOAT = ABSTRACT_FLOAT | F32 | F16,
    CONCRETE = INT32 | F32 | F16,
    NUMBER = INTEGER | FLOAT,
    ANY = NUMBER | BOOL,
};

static const struct builtin builtins[] = {
#define X(name_, scalars_, parameters_, result_, ...)                                              \
    {.name = name_,                                                                                \
     .scalars = scalars_,                                                                          \
     .parameters = parameters_,                                                                    \
     .result = result_,                                                                            \
     .glsl = __VA_ARGS__},
#include "wgsl/builtins/builtins.def"
#include "wgsl/builtins/operators.def"
#undef X
    {.name = ""},
};

void wgsl_declare_builtins(struct context *cx)
{
    for (const struct builtin *row = builtins; *row->name; row++) {
        struct symbol *name = wgsl_name(cx, row->name, strlen(row->name));
        if (!name->builtin)
            name->builtin = row;
    }
}
