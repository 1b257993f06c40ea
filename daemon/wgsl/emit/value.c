/* Writes known values, and the constructors that put values together. */
#include <inttypes.h>
#include <string.h>

#include "wgsl/emit/emit.h"

static const char *spell(struct wgsl_emitter *em, struct const_value *value);

static const char *spell_scalar(struct context *cx, enum scalar scalar, union numeric number)
{
    if (scalar == SCALAR_BOOL)
        return number.i ? "true" : "false";
    if (scalar == SCALAR_I32 && number.i == INT32_MIN)
        return "(-2147483647 - 1)";

    const char *text;
    if (is_float(scalar)) {
        text = wgsl_format(cx, "%.9g", number.f);
        text = wgsl_format(cx, "%s%s%s", text, strpbrk(text, ".e") ? "" : ".0",
                           scalar == SCALAR_F16 ? "hf" : "");
    } else {
        text = wgsl_format(cx, "%" PRId64 "%s", number.i, scalar == SCALAR_U32 ? "u" : "");
    }
    return *text == '-' ? wgsl_format(cx, "(%s)", text) : text;
}

const char *wgsl_emit_constructor(struct wgsl_emitter *em, struct type *type,
                                  const char *const *parts, size_t count)
{
    line_list arguments = {0};
    for (size_t i = 0; i <= count; i++) {
        struct type *padding = type->kind == TYPE_STRUCT ? wgsl_padding_type(em, type, i) : NULL;
        if (padding)
            APPEND(em->cx, &arguments, spell(em, wgsl_zero(em->cx, padding)));
        if (i < count)
            APPEND(em->cx, &arguments, parts[i]);
    }
    return wgsl_format(em->cx, "%s(%s)", wgsl_emit_type(em, type),
                       wgsl_join(em->cx, arguments.items, arguments.count, ", "));
}

/* Writes a value as a GLSL constant expression. An array or a struct is written once, and named. */
static const char *spell(struct wgsl_emitter *em, struct const_value *value)
{
    struct type *type = value->type;
    if (value->glsl)
        return value->glsl;
    if (type->kind == TYPE_SCALAR)
        return value->glsl = spell_scalar(em->cx, type->scalar, value->number);

    const char **parts = MAKE(em->cx, const char *, type->count);
    for (size_t i = 0; i < type->count; i++)
        parts[i] = spell(em, wgsl_part(em->cx, value, i));
    const char *text = wgsl_emit_constructor(em, type, parts, type->count);
    value->glsl = is_numeric(type) ? text : wgsl_fresh_name(em, 'c');
    if (!is_numeric(type))
        HEAD(em, "const %s %s = %s;", type->glsl, value->glsl, text);
    return value->glsl;
}

const char *wgsl_emit_value(struct wgsl_emitter *em, struct const_value *value)
{
    struct type *type = value->type;
    if (value->parts || is_numeric(type))
        return spell(em, value);
    /* `= {}` is short at any size, but takes effect only as a function starts, so it gets a
     * function. */
    if (!type->glsl_zero) {
        const char *name = wgsl_emit_type(em, type);
        type->glsl_zero = wgsl_format(em->cx, "%s()", wgsl_fresh_name(em, 'z'));
        HEAD(em, "%s %s { %s zero = {}; return zero; }", name, type->glsl_zero, name);
    }
    return type->glsl_zero;
}
