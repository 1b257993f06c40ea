/* Values that are known before the shader runs. They never change, and share their parts. */
#pragma once

#include "wgsl/ir/type.h"

enum { MAX_COMPONENTS = 16 }; /* Of a mat4x4. */

union number {
    int64_t i; /* An integer or a bool. */
    double f;
};

struct value {
    struct type *type;
    union number number;  /* A scalar's. */
    struct value **parts; /* NULL if all are zero. */

    /* Made when first needed. */
    struct value *converted;
    const char *glsl;
};

struct value *wgsl_zero(struct context *cx, struct type *type);
struct value *wgsl_part(struct context *cx, const struct value *value, size_t index);
struct value *wgsl_compose(struct context *cx, struct type *type, struct value **parts);

/* To and from a list of all of a value's scalars. The first returns how many it wrote. The second
 * wraps integers and rounds floats to their type, and returns NULL if a float is not finite. */
size_t wgsl_flatten(struct context *cx, const struct value *value, union number *out);
struct value *wgsl_value_of(struct context *cx, struct type *type, const union number *numbers);

/* Whether a scalar can hold the number, which is rounded to it if it is a float. */
bool wgsl_number_fits(enum scalar scalar, union number *number);

/* Converts an abstract value. If it does not fit, returns NULL and says why. */
struct value *wgsl_value_convert(struct context *cx, struct value *value, struct type *type,
                                 const char **why);

/* Between a concrete scalar and the bits that store it. */
uint32_t wgsl_number_bits(enum scalar scalar, union number number);
union number wgsl_number_from_bits(enum scalar scalar, uint32_t bits);
