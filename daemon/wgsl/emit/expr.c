/* Writes expressions, in WGSL's order of evaluation. */
#include <string.h>

#include "wgsl/emit/emit.h"

/* A longer expression gets a variable, or a long chain would take quadratic time to copy. */
enum { LONG_TEXT = 400 };

bool wgsl_is_stable(const struct ast_expr *e)
{
    return e->value || e->kind == EXPR_CALL || (e->kind == EXPR_NAME && !e->reference);
}

struct operand_texts wgsl_emit_operands(struct wgsl_emitter *em, const struct ast_expr *e,
                                        unsigned repeated)
{
    size_t count = e->operands.count;
    size_t effects_end = count;
    while (effects_end > 0 && !e->operands.items[effects_end - 1]->effects)
        effects_end--;

    struct operand_texts out = {MAKE(em->cx, const char *, count),
                                MAKE(em->cx, const struct place *, count)};
    for (size_t i = 0; i < count; i++, repeated >>= 1) {
        const struct ast_expr *operand = e->operands.items[i];
        bool keep = i + 1 < effects_end || (repeated & 1);
        if (operand->type->kind == TYPE_POINTER) {
            const struct place *place = wgsl_emit_place(em, operand);
            out.places[i] = keep ? wgsl_pin(em, place, false) : place;
            out.texts[i] = wgsl_place_text(em, out.places[i]);
            continue;
        }
        out.texts[i] = wgsl_emit_expr(em, operand);
        if (!wgsl_is_stable(operand) && (keep || strlen(out.texts[i]) > LONG_TEXT))
            out.texts[i] = wgsl_emit_variable(em, operand->type, out.texts[i], false);
    }
    return out;
}

static const char *emit_logic(struct wgsl_emitter *em, const struct ast_expr *e)
{
    bool is_or = e->kind == EXPR_OR;
    const char *left = wgsl_emit_expr(em, e->operands.items[0]);

    /* A line is reserved, in case the right side needs statements. */
    size_t start = em->code.count;
    CODE(em, "%s", "");
    const char *right = wgsl_emit_expr(em, e->operands.items[1]);
    if (em->code.count == start + 1 && strlen(left) <= LONG_TEXT) {
        em->code.count = start;
        return wgsl_format(em->cx, "(%s %s %s)", left, is_or ? "||" : "&&", right);
    }
    const char *name = wgsl_fresh_name(em, 'v');
    em->code.items[start] =
        wgsl_format(em->cx, "bool %s = %s; if (%s%s) {", name, left, is_or ? "!" : "", name);
    CODE(em, "%s = %s;", name, right);
    CODE(em, "}");
    return name;
}

/* Writes a swizzle, or an element or member of a value that is not in memory. */
static const char *emit_part(struct wgsl_emitter *em, const struct ast_expr *e)
{
    const char **texts = wgsl_emit_operands(em, e, 0).texts;
    if (e->kind == EXPR_INDEX)
        return wgsl_format(em->cx, "%s[%s]", texts[0], texts[1]);
    if (e->operands.items[0]->type->kind == TYPE_STRUCT)
        return wgsl_format(em->cx, "%s.m%u", texts[0], e->picks[0]);
    char letters[COUNT_OF(e->picks) + 1] = {0};
    for (size_t i = 0; i < e->type->count; i++)
        letters[i] = "xyzw"[e->picks[i]];
    return wgsl_format(em->cx, "%s.%s", texts[0], letters);
}

const char *wgsl_emit_expr(struct wgsl_emitter *em, const struct ast_expr *e)
{
    if (e->fault)
        wgsl_raise(em->cx, e->fault);
    if (e->value)
        return wgsl_emit_value(em, e->value);
    if (e->stage != STAGE_RUNTIME) /* An override was not given. */
        return wgsl_emit_variable(em, e->type, wgsl_emit_value(em, wgsl_zero(em->cx, e->type)),
                                  false);
    if (e->reference)
        return wgsl_place_text(em, wgsl_emit_place(em, e));

    switch (e->kind) {
    case EXPR_NAME:
        return e->decl->glsl;
    case EXPR_CALL:
        return wgsl_emit_call(em, e->decl, wgsl_emit_operands(em, e, 0));
    case EXPR_BUILTIN:
        return wgsl_emit_builtin(em, e);
    case EXPR_CONSTRUCT:
        return wgsl_emit_constructor(em, e->type, wgsl_emit_operands(em, e, 0).texts,
                                     e->operands.count);
    case EXPR_ADDRESS: /* The address is only discarded, as in _ = &a[f()]. */
        return wgsl_place_text(em, wgsl_emit_place(em, e));
    case EXPR_AND:
    case EXPR_OR:
        return emit_logic(em, e);
    default:
        return emit_part(em, e);
    }
}
