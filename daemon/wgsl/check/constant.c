/* The rules for values known before the shader runs: abstract numbers, stages and deferred
 * errors. */
#include <inttypes.h>

#include "wgsl/check/check.h"

/* Finds the override to blame: the rightmost, since a divisor, a shift or an index comes last. */
static const struct decl *last_override(const struct ast_expr *e)
{
    const struct decl *found = NULL;
    while (e) {
        const struct ast_expr *next = NULL;
        if (e->kind == EXPR_NAME && e->stage == STAGE_OVERRIDE) {
            found = e->decl;
            next = found->initializer;
        }
        for (size_t i = 0; i < e->operands.count; i++)
            if (e->operands.items[i]->stage == STAGE_OVERRIDE)
                next = e->operands.items[i];
        e = next;
    }
    return found;
}

void wgsl_mark_error(struct wgsl_checker *c, struct ast_expr *e, enum stage stage,
                     const char *message)
{
    struct fault *fault = wgsl_fault(c->cx, STATUS_COMPILE_ERROR, e->at, message);
    fault->blamed = stage == STAGE_OVERRIDE ? last_override(e) : NULL;
    e->value = NULL;
    e->fault = fault;
    if (stage == STAGE_CONST && !c->unevaluated)
        wgsl_raise(c->cx, e->fault);
}

bool wgsl_inherit(struct ast_expr *e)
{
    bool known = true;
    const struct fault *fault = NULL;
    for (size_t i = 0; i < e->operands.count; i++) {
        const struct ast_expr *operand = e->operands.items[i];
        e->stage = operand->stage > e->stage ? operand->stage : e->stage;
        e->effects |= operand->effects;
        fault = fault ? fault : operand->fault;
        known &= operand->value != NULL;
    }
    if (e->stage != STAGE_RUNTIME)
        e->fault = fault;
    return known;
}

void wgsl_convert(struct wgsl_checker *c, struct ast_expr *e, struct type *type)
{
    if (!wgsl_type_converts(c->cx, e->type, type))
        FAIL(c->cx, e->at, "expected %s, found %s", type->name, e->type->name);
    e->type = type;
    const char *why = NULL;
    if (e->value)
        e->value = wgsl_value_convert(c->cx, e->value, type, &why);
    if (why)
        wgsl_mark_error(c, e, e->stage, why);
}

struct type *wgsl_concretize(struct wgsl_checker *c, struct ast_expr *e)
{
    wgsl_convert(c, e, wgsl_concrete_type(c->cx, e->type));
    return e->type;
}

struct type *wgsl_common_type(struct wgsl_checker *c, struct type *a, struct type *b)
{
    return wgsl_type_converts(c->cx, a, b) ? b : a;
}

void wgsl_require_stage(const struct wgsl_checker *c, const struct ast_expr *e, enum stage stage,
                        const char *what)
{
    if (e->stage > stage)
        FAIL(c->cx, e->at, "%s must be made of %s", what,
             stage == STAGE_CONST ? "constants only" : "constants and overrides only");
}

struct const_value *wgsl_constant(const struct wgsl_checker *c, const struct ast_expr *e,
                                  const char *what)
{
    wgsl_require_stage(c, e, STAGE_CONST, what);
    if (!e->value)
        wgsl_raise(c->cx, e->fault);
    return e->value;
}

static void check_integer(struct wgsl_checker *c, struct ast_expr *e, const char *what)
{
    const struct type *type = wgsl_check_value(c, e);
    if (type->kind != TYPE_SCALAR || !is_integer(type->scalar))
        FAIL(c->cx, e->at, "%s must be an integer, not %s", what, type->name);
}

static void check_range(struct wgsl_checker *c, struct ast_expr *e, const char *what,
                        uint32_t least, uint32_t most)
{
    int64_t number = e->value ? e->value->number.i : least;
    if (number < least || number > most)
        wgsl_mark_error(c, e, e->stage,
                        wgsl_format(c->cx, "%s is %" PRId64 ", and must be at %s %u", what, number,
                                    number < least ? "least" : "most",
                                    number < least ? least : most));
}

uint32_t wgsl_check_number(struct wgsl_checker *c, struct ast_expr *e, const char *what,
                           uint32_t least, uint32_t most)
{
    check_integer(c, e, what);
    check_range(c, e, what, least, most);
    return (uint32_t)wgsl_constant(c, e, what)->number.i;
}

uint32_t wgsl_check_count(struct wgsl_checker *c, struct ast_expr *e, const char *what)
{
    check_integer(c, e, what);
    wgsl_require_stage(c, e, STAGE_OVERRIDE, what);
    check_range(c, e, what, 1, INT32_MAX);
    const struct const_value *value =
        e->stage == STAGE_CONST ? wgsl_constant(c, e, what) : e->value;
    return value ? (uint32_t)value->number.i : 1;
}
