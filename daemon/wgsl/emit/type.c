/* Writes types. With padding members for @size and @align, std430 gives each its WGSL layout. */
#include <string.h>

#include "wgsl/emit/emit.h"

static const char *numeric_name(struct context *cx, const struct type *type)
{
    static const struct {
        const char *name, *prefix;
    } scalars[SCALAR_END] = {
        [SCALAR_I32] = {"int", "i"},   [SCALAR_U32] = {"uint", "u"},
        [SCALAR_F32] = {"float", ""},  [SCALAR_F16] = {"float16_t", "f16"},
        [SCALAR_BOOL] = {"bool", "b"},
    };
    const char *prefix = scalars[type->scalar].prefix;
    if (type->kind == TYPE_MATRIX)
        return wgsl_format(cx, "%smat%ux%u", prefix, columns_of(type), rows_of(type));
    if (type->kind == TYPE_VECTOR)
        return wgsl_format(cx, "%svec%u", prefix, type->count);
    return scalars[type->scalar].name;
}

/* The outermost length comes first. */
static const char *array_name(struct wgsl_emitter *em, const struct type *type)
{
    const char *element = wgsl_emit_type(em, type->element);
    int base = (int)strcspn(element, "[");
    if (type->unsized)
        return wgsl_format(em->cx, "%.*s[]%s", base, element, element + base);
    return wgsl_format(em->cx, "%.*s[%u]%s", base, element, type->count, element + base);
}

struct type *wgsl_padding_type(struct wgsl_emitter *em, const struct type *type, size_t member)
{
    uint32_t bytes = member < type->count ? type->members[member].padding : type->tail_padding;
    struct type *unit = wgsl_scalar_type(em->cx, type->has_f16 ? SCALAR_F16 : SCALAR_U32);
    return bytes > 0 ? wgsl_array_type(em->cx, NOWHERE, unit, bytes / unit->size, NULL) : NULL;
}

const char *wgsl_emit_members(struct wgsl_emitter *em, const struct type *type)
{
    line_list members = {0};
    for (size_t i = 0; i <= type->count; i++) {
        struct type *padding = wgsl_padding_type(em, type, i);
        if (padding)
            APPEND(em->cx, &members,
                   wgsl_format(em->cx, "%s p%zu;", wgsl_emit_type(em, padding), i));
        if (i < type->count)
            APPEND(em->cx, &members,
                   wgsl_format(em->cx, "%s m%zu;", wgsl_emit_type(em, type->members[i].type), i));
    }
    return wgsl_format(em->cx, "{ %s }", wgsl_join(em->cx, members.items, members.count, " "));
}

const char *wgsl_emit_type(struct wgsl_emitter *em, struct type *type)
{
    if (type->glsl)
        return type->glsl;
    if (type->kind == TYPE_STRUCT) {
        const char *members = wgsl_emit_members(em, type);
        type->glsl = wgsl_fresh_name(em, 'S');
        HEAD(em, "struct %s %s;", type->glsl, members);
    } else {
        type->glsl = type->kind == TYPE_ARRAY ? array_name(em, type) : numeric_name(em->cx, type);
    }
    return type->glsl;
}
