/* How each dtype is spelled in generated GLSL. */
#pragma once

#include "proto/dtype.h"

/* The type that values of this dtype are computed in: "float" for f16, "int" for i8. */
const char *glsl_scalar(enum dtype dtype);
/* Four of those: "vec4". */
const char *glsl_vector(enum dtype dtype);
