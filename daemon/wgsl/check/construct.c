/* Checks constructors, such as vec3f(x, yz) and array(1, 2). */
#include <string.h>

#include "wgsl/check/check.h"

/* For a constructor whose operands are the members, elements or columns. */
static void compose(struct wgsl_checker *c, struct ast_expr *e)
{
    if (e->operands.count != e->type->count)
        FAIL(c->cx, e->at, "%s takes %u value(s), not %zu", e->type->name, e->type->count,
             e->operands.count);
    struct const_value **parts = MAKE(c->cx, struct const_value *, e->operands.count);
    for (size_t i = 0; i < e->operands.count; i++) {
        wgsl_convert(c, e->operands.items[i], part_type(e->type, i));
        parts[i] = e->operands.items[i]->value;
    }
    if (wgsl_inherit(e))
        e->value = wgsl_compose(c->cx, e->type, parts);
}

/* For a constructor whose operands are scalars and vectors to concatenate, or one scalar to
 * splat. */
static void concatenate(struct wgsl_checker *c, struct ast_expr *e)
{
    size_t needed = (size_t)columns_of(e->type) * rows_of(e->type);
    size_t count = 0;
    for (size_t i = 0; i < e->operands.count; i++) {
        struct ast_expr *operand = e->operands.items[i];
        bool is_run = e->type->kind == TYPE_VECTOR && operand->type->kind == TYPE_VECTOR;
        uint32_t rows = is_run ? operand->type->count : 1;
        wgsl_convert(c, operand, wgsl_numeric_type(c->cx, e->type->scalar, 1, rows));
        count += rows;
    }
    if (count != needed && (count != 1 || e->type->kind == TYPE_MATRIX))
        FAIL(c->cx, e->at, "%s takes %zu component(s), not %zu", e->type->name, needed, count);
    if (!wgsl_inherit(e))
        return;

    union numeric numbers[MAX_COMPONENTS] = {0};
    count = 0;
    for (size_t i = 0; i < e->operands.count; i++)
        count += wgsl_flatten(c->cx, e->operands.items[i]->value, numbers + count);
    for (; count < needed; count++)
        numbers[count] = numbers[0];
    e->value = wgsl_value_of(c->cx, e->type, numbers);
}

struct ast_expr *wgsl_splat(struct wgsl_checker *c, struct ast_expr *scalar, uint32_t count)
{
    struct ast_expr *e = wgsl_expr(c->cx, EXPR_CONSTRUCT, scalar->at, scalar, NULL);
    e->type = wgsl_numeric_type(c->cx, scalar->type->scalar, 1, count);
    concatenate(c, e);
    return e;
}

/* For a constructor whose one operand already has the right shape. */
static void convert(struct wgsl_checker *c, struct ast_expr *e)
{
    struct ast_expr *operand = e->operands.items[0];
    if (!wgsl_type_converts(c->cx, operand->type, e->type) && !is_abstract(e->type->scalar)) {
        wgsl_apply_cast(c, e, "conversion", e->type->scalar);
        return;
    }
    wgsl_convert(c, operand, e->type);
    wgsl_inherit(e);
    e->value = operand->value;
}

static void construct(struct wgsl_checker *c, struct ast_expr *e, struct type *type)
{
    if (!type->constructible)
        FAIL(c->cx, e->at, "there are no values of %s to make", type->name);
    if (type->size > MAX_VALUE_BYTES)
        FAIL(c->cx, e->at, "%s takes %u bytes, and the limit for a value is %d", type->name,
             type->size, MAX_VALUE_BYTES);
    e->kind = EXPR_CONSTRUCT;
    e->type = type;
    if (e->operands.count == 0) {
        e->value = wgsl_zero(c->cx, type);
        return;
    }
    const struct type *first = e->operands.items[0]->type;
    if (!is_numeric(type) || (type->kind == TYPE_MATRIX && first->kind == TYPE_VECTOR))
        compose(c, e);
    else if (e->operands.count == 1 && first->kind == type->kind && first->count == type->count &&
             rows_of(first) == rows_of(type))
        convert(c, e);
    else
        concatenate(c, e);
}

static struct type *infer_numeric(struct wgsl_checker *c, const struct ast_expr *e,
                                  uint32_t columns, uint32_t rows)
{
    if (columns > 1 && e->operands.count == 0)
        FAIL(c->cx, e->at, "an empty %s needs a type, as in %sf()", e->name->text, e->name->text);
    enum scalar scalar = columns > 1 ? SCALAR_ABSTRACT_FLOAT : SCALAR_ABSTRACT_INT;
    for (size_t i = 0; i < e->operands.count; i++) {
        const struct type *type = e->operands.items[i]->type;
        if (!is_numeric(type))
            FAIL(c->cx, e->operands.items[i]->at, "%s cannot take %s", e->name->text, type->name);
        if ((i == 0 && columns == 1) || wgsl_scalar_converts(scalar, type->scalar))
            scalar = type->scalar;
    }
    return wgsl_numeric_type(c->cx, scalar, columns, rows);
}

static struct type *infer_array(struct wgsl_checker *c, const struct ast_expr *e)
{
    if (e->operands.count == 0)
        FAIL(c->cx, e->at, "an empty array needs a type, as in array<f32, 4>()");
    struct type *element = e->operands.items[0]->type;
    for (size_t i = 1; i < e->operands.count; i++)
        element = wgsl_common_type(c, element, e->operands.items[i]->type);
    return wgsl_check_array(c, e->at, element, (uint32_t)e->operands.count, NULL);
}

bool wgsl_check_construct(struct wgsl_checker *c, struct ast_expr *e)
{
    uint32_t columns = 1;
    uint32_t rows = 1;
    const char *suffix = wgsl_parse_shape(e->name->text, &columns, &rows);
    bool inferred = !e->name->decl && e->templates.count == 0 &&
                    (suffix ? !*suffix : strcmp(e->name->text, "array") == 0);
    struct type *type = inferred ? NULL : wgsl_find_type(c, e);
    if (!inferred && !type)
        return false;

    wgsl_check_operands(c, e);
    if (inferred)
        type = suffix ? infer_numeric(c, e, columns, rows) : infer_array(c, e);
    construct(c, e, type);
    return true;
}
