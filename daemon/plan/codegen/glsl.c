/* The table behind glsl.h. It matches the loads and stores of kernels/lib/memory.glsl. */
#include "plan/codegen/glsl.h"

#include <assert.h>
#include <stdarg.h>

#include "proto/text/text.h"

static const struct {
    const char *scalar;
    const char *vector;
} types[DTYPE_END] = {
    [DTYPE_F32] = {"float", "vec4"}, [DTYPE_F64] = {"double", "dvec4"},
    [DTYPE_I32] = {"int", "ivec4"},  [DTYPE_I64] = {"int64_t", "i64vec4"},
    [DTYPE_U32] = {"uint", "uvec4"}, [DTYPE_U64] = {"uint64_t", "u64vec4"},
};

enum dtype glsl_held_dtype(enum dtype dtype)
{
    static const enum dtype by_kind[] = {
        [DTYPE_KIND_BOOL] = DTYPE_U32,
        [DTYPE_KIND_UNSIGNED] = DTYPE_U32,
        [DTYPE_KIND_SIGNED] = DTYPE_I32,
        [DTYPE_KIND_FLOAT] = DTYPE_F32,
    };
    return dtype_size(dtype) < 4 ? by_kind[dtype_kind(dtype)] : dtype;
}

const char *glsl_scalar(enum dtype dtype)
{
    return types[glsl_held_dtype(dtype)].scalar;
}

const char *glsl_vector(enum dtype dtype)
{
    return types[glsl_held_dtype(dtype)].vector;
}
