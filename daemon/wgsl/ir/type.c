/* Interns WGSL's types, and computes their layout. */
#include "wgsl/ir/type.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/system/numeric.h"
#include "wgsl/ir/ast.h"

/* Finds the type with this kind and key, or adds one whose name is still NULL. */
static struct type *intern(struct context *cx, enum type_kind kind, const void *a, uintptr_t b,
                           uintptr_t c)
{
    const uintptr_t key[] = {kind, (uintptr_t)a, b, c};
    struct type *type = table_find(&cx->types, key, sizeof key);
    if (!type) {
        type = MAKE(cx, struct type, 1);
        type->kind = kind;
        table_insert(&cx->types, arena_copy(&cx->arena, key, sizeof key), sizeof key, type);
    }
    return type;
}

struct type *wgsl_scalar_type(struct context *cx, enum scalar scalar)
{
    static const char *const names[] = {
        [SCALAR_ABSTRACT_INT] = "abstract-int",
        [SCALAR_I32] = "i32",
        [SCALAR_U32] = "u32",
        [SCALAR_ABSTRACT_FLOAT] = "abstract-float",
        [SCALAR_F32] = "f32",
        [SCALAR_F16] = "f16",
        [SCALAR_BOOL] = "bool",
    };
    struct type *type = intern(cx, TYPE_SCALAR, NULL, scalar, 0);
    if (!type->name) {
        type->name = names[scalar];
        type->scalar = scalar;
        type->count = type->parts = 1;
        type->size = type->align = type->std430_align = scalar == SCALAR_F16 ? 2 : 4;
        type->constructible = true;
        type->shareable = scalar != SCALAR_BOOL;
        type->has_f16 = scalar == SCALAR_F16;
    }
    return type;
}

uint32_t wgsl_stride(const struct type *element)
{
    return (uint32_t)round_up(element->size, element->align);
}

/* Makes the type `count` elements in a row. */
static void repeat(struct type *type, struct type *element, uint32_t count)
{
    *type = (struct type){
        .kind = type->kind,
        .scalar = element->scalar,
        .element = element,
        .count = count,
        .size = count * wgsl_stride(element),
        .align = element->align,
        .std430_align = element->std430_align,
        .depth = element->depth + 1,
        .parts = element->parts + 1,
        .constructible = element->constructible,
        .shareable = element->shareable,
        .has_atomic = element->has_atomic,
        .has_f16 = element->has_f16,
        .has_padding = element->has_padding,
    };
}

struct type *wgsl_numeric_type(struct context *cx, enum scalar scalar, uint32_t columns,
                               uint32_t rows)
{
    if (rows == 1)
        return wgsl_scalar_type(cx, scalar);
    struct type *type = intern(cx, columns > 1 ? TYPE_MATRIX : TYPE_VECTOR, NULL, scalar,
                               (uintptr_t)columns << 8 | rows);
    if (type->name)
        return type;

    struct type *element = wgsl_scalar_type(cx, scalar);
    if (columns > 1) {
        repeat(type, wgsl_numeric_type(cx, scalar, 1, rows), columns);
        type->name = wgsl_format(cx, "mat%ux%u<%s>", columns, rows, element->name);
    } else {
        repeat(type, element, rows);
        type->align = type->std430_align = (rows == 2 ? 2 : 4) * element->size;
        type->name = wgsl_format(cx, "vec%u<%s>", rows, element->name);
    }
    return type;
}

struct type *wgsl_atomic_type(struct context *cx, struct type *element)
{
    struct type *type = intern(cx, TYPE_ATOMIC, element, 0, 0);
    if (!type->name) {
        repeat(type, element, 1);
        type->name = wgsl_format(cx, "atomic<%s>", element->name);
        type->constructible = false;
        type->has_atomic = true;
    }
    return type;
}

const char *wgsl_space_name(enum address_space space)
{
    static const char *const names[] = {
        [SPACE_FUNCTION] = "function", [SPACE_PRIVATE] = "private", [SPACE_WORKGROUP] = "workgroup",
        [SPACE_UNIFORM] = "uniform",   [SPACE_STORAGE] = "storage", [SPACE_IMMEDIATE] = "immediate",
    };
    return names[space];
}

struct type *wgsl_pointer_type(struct context *cx, enum address_space space, struct type *target,
                               bool writable)
{
    struct type *type = intern(cx, TYPE_POINTER, target, space, writable);
    if (!type->name) {
        type->name = wgsl_format(cx, "ptr<%s, %s%s>", wgsl_space_name(space), target->name,
                                 space == SPACE_STORAGE && writable ? ", read_write" : "");
        type->element = target;
        type->space = space;
        type->writable = writable;
    }
    return type;
}

static void check_limits(struct context *cx, uint32_t at, const struct type *type, uint64_t size)
{
    if (size > INT32_MAX)
        FAIL(cx, at, "%s takes %" PRIu64 " bytes, and the limit is %d", type->name, size,
             INT32_MAX);
    if (type->depth > MAX_TYPE_DEPTH)
        FAIL(cx, at, "this type nests deeper than the depth limit of %d", MAX_TYPE_DEPTH);
    if (type->parts > MAX_TYPE_PARTS)
        FAIL(cx, at, "%s has %u parts when written out in full, and the limit is %d", type->name,
             type->parts, MAX_TYPE_PARTS);
}

struct type *wgsl_array_type(struct context *cx, uint32_t at, struct type *element, uint32_t count,
                             const struct ast_expr *length)
{
    /* Lengths that overrides decide are the same only if they are one override's name. */
    bool named = length && length->kind == EXPR_NAME;
    struct type *type =
        intern(cx, TYPE_ARRAY, element, count, named ? (uintptr_t)length->decl : (uintptr_t)length);
    if (type->name)
        return type;

    repeat(type, element, count);
    type->length = length;
    type->unsized = count == 0;
    type->constructible &= count > 0 && !length;
    if (length)
        type->name =
            wgsl_format(cx, "array<%s, %s>", element->name, named ? length->name->text : "...");
    else if (count > 0)
        type->name = wgsl_format(cx, "array<%s, %u>", element->name, count);
    else
        type->name = wgsl_format(cx, "array<%s>", element->name);
    check_limits(cx, at, type, (uint64_t)count * wgsl_stride(element));
    return type;
}

static void take_traits(struct type *type, const struct member *member)
{
    const struct type *part = member->type;
    type->align = (uint32_t)max_u64(type->align, member->align);
    type->std430_align = (uint32_t)max_u64(type->std430_align, part->std430_align);
    type->depth = (uint32_t)max_u64(type->depth, part->depth + 1);
    type->parts += part->parts;
    type->constructible &= part->constructible;
    type->shareable &= part->shareable;
    type->unsized |= part->unsized;
    type->has_atomic |= part->has_atomic;
    type->has_f16 |= part->has_f16;
    type->has_padding |= part->has_padding;
}

/* Returns the explicit padding needed to get from `end` to `offset`, since std430 only aligns. */
static uint32_t padding(struct type *type, uint64_t end, uint64_t offset, uint32_t std430_align)
{
    if (!type->shareable || round_up(end, std430_align) == offset)
        return 0;
    type->has_padding = true;
    return (uint32_t)(offset - end);
}

struct type *wgsl_struct_type(struct context *cx, uint32_t at, const char *name,
                              struct member *members, uint32_t count)
{
    struct type *type = MAKE(cx, struct type, 1);
    *type = (struct type){.kind = TYPE_STRUCT,
                          .name = name,
                          .members = members,
                          .count = count,
                          .align = 1,
                          .std430_align = 1,
                          .parts = 1,
                          .constructible = true,
                          .shareable = true};
    for (uint32_t i = 0; i < count; i++)
        take_traits(type, &members[i]);

    uint64_t size = 0;
    uint64_t data_end = 0;
    for (struct member *member = members; member < members + count; member++) {
        uint64_t offset = round_up(size, member->align);
        member->offset = (uint32_t)offset;
        member->padding = padding(type, data_end, offset, member->type->std430_align);
        size = offset + member->size;
        data_end = offset + member->type->size;
    }
    if (!type->unsized) {
        size = round_up(size, type->align);
        type->tail_padding = padding(type, data_end, size, type->std430_align);
    }
    check_limits(cx, at, type, size);
    type->size = (uint32_t)size;
    return type;
}

static struct member plain_member(struct context *cx, const char *name, struct type *type)
{
    return (struct member){.name = wgsl_name(cx, name, strlen(name)),
                           .type = type,
                           .align = type->align,
                           .size = type->size};
}

struct type *wgsl_result_type(struct context *cx, enum result_struct result, struct type *of)
{
    /* The function, then the members. */
    static const char *const names[][3] = {
        [RESULT_FREXP] = {"frexp", "fract", "exp"},
        [RESULT_MODF] = {"modf", "fract", "whole"},
        [RESULT_EXCHANGE] = {"atomic_compare_exchange", "old_value", "exchanged"},
    };
    assert(result != RESULT_NONE);
    struct type *type = intern(cx, TYPE_STRUCT, of, result, 0);
    if (type->name)
        return type;

    enum scalar second = result == RESULT_EXCHANGE ? SCALAR_BOOL : of->scalar;
    if (result == RESULT_FREXP)
        second = is_abstract(of->scalar) ? SCALAR_ABSTRACT_INT : SCALAR_I32;
    struct member *members = MAKE(cx, struct member, 2);
    members[0] = plain_member(cx, names[result][1], of);
    members[1] = plain_member(cx, names[result][2], wgsl_numeric_type(cx, second, 1, of->count));
    const char *name = wgsl_format(cx, "__%s_result<%s>", names[result][0], of->name);
    *type = *wgsl_struct_type(cx, NOWHERE, name, members, 2);
    type->scalar = of->scalar;
    type->result = result;
    return type;
}

/* The same shape of another scalar, for a type that is abstract. */
static struct type *with_scalar(struct context *cx, struct type *type, enum scalar scalar)
{
    if (is_numeric(type))
        return wgsl_numeric_type(cx, scalar, columns_of(type), rows_of(type));
    struct type *part = with_scalar(cx, part_type(type, 0), scalar);
    if (type->kind == TYPE_STRUCT)
        return wgsl_result_type(cx, type->result, part);
    return wgsl_array_type(cx, NOWHERE, part, type->count, NULL);
}

bool wgsl_scalar_converts(enum scalar from, enum scalar to)
{
    return from == to || (is_abstract(from) && is_float(to)) ||
           (from == SCALAR_ABSTRACT_INT && is_integer(to));
}

bool wgsl_type_converts(struct context *cx, struct type *from, const struct type *to)
{
    return from == to ||
           (is_abstract(from->scalar) && wgsl_scalar_converts(from->scalar, to->scalar) &&
            with_scalar(cx, from, to->scalar) == to);
}

struct type *wgsl_concrete_type(struct context *cx, struct type *type)
{
    if (!is_abstract(type->scalar))
        return type;
    return with_scalar(cx, type, is_float(type->scalar) ? SCALAR_F32 : SCALAR_I32);
}
