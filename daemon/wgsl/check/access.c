/* Checks the operators that reach into memory or a value: &, *, [] and the dot. */
#include <inttypes.h>
#include <string.h>

#include "wgsl/check/check.h"

void wgsl_check_address(struct wgsl_checker *c, struct ast_expr *e)
{
    struct ast_expr *target = e->operands.items[0];
    wgsl_check_expr(c, target);
    if (!target->reference)
        FAIL(c->cx, e->at, "only a variable, or a part of one, has an address");
    bool is_part = target->kind == EXPR_INDEX || target->kind == EXPR_MEMBER;
    if (is_part && target->operands.items[0]->type->kind == TYPE_VECTOR)
        FAIL(c->cx, e->at, "a vector's component has no address");
    wgsl_inherit(e);
    e->type = target->reference;
    e->root = target->root;
}

static struct ast_expr *dereference(struct ast_expr *e)
{
    const struct ast_expr *pointer = e->operands.items[0];
    wgsl_inherit(e);
    e->reference = pointer->type;
    e->type = pointer->type->element;
    e->root = pointer->root;
    return e;
}

void wgsl_check_dereference(struct wgsl_checker *c, struct ast_expr *e)
{
    const struct type *type = wgsl_check_value(c, e->operands.items[0]);
    if (type->kind != TYPE_POINTER)
        FAIL(c->cx, e->at, "'*' needs a pointer, not %s", type->name);
    dereference(e);
}

/* Checks the base of an index or a member access. A pointer is dereferenced implicitly there. */
static struct ast_expr *check_base(struct wgsl_checker *c, struct ast_expr *e)
{
    struct ast_expr **base = &e->operands.items[0];
    wgsl_check_expr(c, *base);
    if (!(*base)->type)
        FAIL(c->cx, (*base)->at, "'%s' returns nothing", (*base)->name->text);
    if ((*base)->type->kind == TYPE_POINTER)
        *base = dereference(wgsl_expr(c->cx, EXPR_DEREFERENCE, e->at, *base, NULL));
    return *base;
}

static void take_part(struct wgsl_checker *c, struct ast_expr *e, size_t index)
{
    const struct ast_expr *base = e->operands.items[0];
    e->type = part_type(base->type, index);
    e->root = base->root;
    if (base->reference)
        e->reference =
            wgsl_pointer_type(c->cx, base->reference->space, e->type, base->reference->writable);
    if (wgsl_inherit(e))
        e->value = wgsl_part(c->cx, base->value, index);
}

static void check_bounds(struct wgsl_checker *c, struct ast_expr *index, const struct type *type)
{
    int64_t number = index->value->number.i;
    bool settled = !type->unsized && (!type->length || type->length->value);
    if (number < 0 || (settled && number >= type->count))
        wgsl_mark_error(
            c, index, type->length ? STAGE_OVERRIDE : index->stage,
            wgsl_format(c->cx, "the index %" PRId64 " is outside %s", number, type->name));
}

void wgsl_check_index(struct wgsl_checker *c, struct ast_expr *e)
{
    struct ast_expr *base = check_base(c, e);
    enum type_kind kind = base->type->kind;
    if (kind != TYPE_VECTOR && kind != TYPE_MATRIX && kind != TYPE_ARRAY)
        FAIL(c->cx, e->at, "%s cannot be indexed", base->type->name);

    struct ast_expr *index = e->operands.items[1];
    const struct type *type = wgsl_check_value(c, index);
    if (type->kind != TYPE_SCALAR || !is_integer(type->scalar))
        FAIL(c->cx, index->at, "an index must be i32 or u32, not %s", type->name);
    wgsl_concretize(c, index);
    if (index->stage != STAGE_CONST)
        wgsl_concretize(c, base);
    if (index->value)
        check_bounds(c, index, base->type);
    take_part(c, e, index->value ? (size_t)index->value->number.i : 0);
}

/* Sets the picks and returns how many there are, or 0 if the name is no swizzle of the vector. */
static uint32_t read_swizzle(struct ast_expr *e, const struct type *vector)
{
    const char *text = e->name->text;
    const char *letters = strchr("rgba", *text) ? "rgba" : "xyzw";
    uint32_t count = 0;
    for (; text[count]; count++) {
        const char *letter = memchr(letters, text[count], vector->count);
        if (!letter || count == COUNT_OF(e->picks))
            return 0;
        e->picks[count] = (uint16_t)(letter - letters);
    }
    return count;
}

static uint32_t find_member(struct ast_expr *e, const struct type *type)
{
    for (uint32_t i = 0; type->kind == TYPE_STRUCT && i < type->count; i++) {
        if (type->members[i].name == e->name) {
            e->picks[0] = (uint16_t)i;
            return 1;
        }
    }
    return 0;
}

void wgsl_check_member(struct wgsl_checker *c, struct ast_expr *e)
{
    const struct ast_expr *base = check_base(c, e);
    const struct type *type = base->type;
    uint32_t count = type->kind == TYPE_VECTOR ? read_swizzle(e, type) : find_member(e, type);
    if (count == 0)
        FAIL(c->cx, e->at, "%s has no member '%s'", type->name, e->name->text);
    if (count == 1) {
        take_part(c, e, e->picks[0]);
        return;
    }
    e->kind = EXPR_SWIZZLE;
    e->type = wgsl_numeric_type(c->cx, type->scalar, 1, count);
    if (wgsl_inherit(e)) {
        struct const_value **parts = MAKE(c->cx, struct const_value *, count);
        for (size_t i = 0; i < count; i++)
            parts[i] = wgsl_part(c->cx, base->value, e->picks[i]);
        e->value = wgsl_compose(c->cx, e->type, parts);
    }
}
