/* How dtypes are spelled in generated GLSL. */
#pragma once

#include "proto/tensor/dtype.h"

/* The dtype that a kernel holds this one's values in: f32 for f16, i32 for i8, u32 for bool. */
enum dtype glsl_held_dtype(enum dtype dtype);
/* The GLSL name of the held type, and of a vector of four: "float" and "vec4" for f16. */
const char *glsl_scalar(enum dtype dtype);
const char *glsl_vector(enum dtype dtype);
