/* Values that are known before the shader runs. They never change, and share their parts. */
#pragma once

#include "wgsl/ir/type.h"

enum { MAX_COMPONENTS = 16 }; /* Of a mat4x4. */

union numeric {
    int64_t i; /* An integer or a bool. */
    double f;
};

struct const_value {
    struct type *type;
    union numeric number;       /* A scalar's. */
    struct const_value **parts; /* NULL if all are zero. */

    /* Made when first needed. */
    struct const_value *converted;
    const char *glsl;
};

struct const_value *wgsl_zero(struct context *cx, struct type *type);
struct const_value *wgsl_part(struct context *cx, const struct const_value *value, size_t index);
struct const_value *wgsl_compose(struct context *cx, struct type *type, struct const_value **parts);

/* These convert to and from a flat list of scalars. wgsl_flatten returns how many it wrote.
 * wgsl_value_of wraps integers and rounds floats, and returns NULL if a float is not finite. */
size_t wgsl_flatten(struct context *cx, const struct const_value *value, union numeric *out);
struct const_value *wgsl_value_of(struct context *cx, struct type *type,
                                  const union numeric *numbers);

/* Whether a scalar can hold the number, which is rounded to it if it is a float. */
bool wgsl_number_fits(enum scalar scalar, union numeric *number);

/* Converts an abstract value. If it does not fit, returns NULL and says why. */
struct const_value *wgsl_value_convert(struct context *cx, struct const_value *value,
                                       struct type *type, const char **why);

/* These convert between a concrete scalar and the bits that store it. */
uint32_t wgsl_number_bits(enum scalar scalar, union numeric number);
union numeric wgsl_number_from_bits(enum scalar scalar, uint32_t bits);
