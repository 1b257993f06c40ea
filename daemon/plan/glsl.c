/* The table behind glsl.h. It matches the loads and stores of kernels/lib/memory.glsl. */
#include "plan/glsl.h"

static const struct {
    const char *scalar;
    const char *vector;
} types[DTYPE_END] = {
    [DTYPE_F16] = {"float", "vec4"},  [DTYPE_BF16] = {"float", "vec4"},
    [DTYPE_F32] = {"float", "vec4"},  [DTYPE_F64] = {"double", "dvec4"},
    [DTYPE_I8] = {"int", "ivec4"},    [DTYPE_I16] = {"int", "ivec4"},
    [DTYPE_I32] = {"int", "ivec4"},   [DTYPE_I64] = {"int64_t", "i64vec4"},
    [DTYPE_U8] = {"uint", "uvec4"},   [DTYPE_U16] = {"uint", "uvec4"},
    [DTYPE_U32] = {"uint", "uvec4"},  [DTYPE_U64] = {"uint64_t", "u64vec4"},
    [DTYPE_BOOL] = {"uint", "uvec4"},
};

const char *glsl_scalar(enum dtype dtype)
{
    return types[dtype].scalar;
}

const char *glsl_vector(enum dtype dtype)
{
    return types[dtype].vector;
}
