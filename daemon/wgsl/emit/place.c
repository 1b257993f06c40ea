/* Writes the paths that pointers and references stand for, and stores through them. */
#include "wgsl/emit/emit.h"

const struct place *wgsl_step(struct wgsl_emitter *em, struct place step)
{
    struct place *place = MAKE(em->cx, struct place, 1);
    *place = step;
    return place;
}

static const struct place *member_of(struct wgsl_emitter *em, const struct place *parent,
                                     const struct type *type, size_t index)
{
    const char *text = type->kind == TYPE_STRUCT ? wgsl_format(em->cx, ".m%zu", index)
                                                 : wgsl_format(em->cx, ".%c", "xyzw"[index]);
    return wgsl_step(em, (struct place){.parent = parent, .text = text});
}

const char *wgsl_place_text(struct wgsl_emitter *em, const struct place *place)
{
    if (!place->parent)
        return place->text;
    const char *parent = wgsl_place_text(em, place->parent);
    return place->is_index ? wgsl_format(em->cx, "%s[%s]", parent, place->text)
                           : wgsl_format(em->cx, "%s%s", parent, place->text);
}

const struct place *wgsl_pin(struct wgsl_emitter *em, const struct place *place, bool escapes)
{
    if (!place->parent)
        return place;
    struct place step = *place;
    step.parent = wgsl_pin(em, place->parent, escapes);
    if (step.is_index && (!step.pinned || escapes)) {
        step.text = wgsl_emit_variable(em, wgsl_scalar_type(em->cx, SCALAR_I32),
                                       wgsl_format(em->cx, "int(%s)", step.text), escapes);
        step.pinned = true;
    }
    return wgsl_step(em, step);
}

static const struct place *emit_element(struct wgsl_emitter *em, const struct ast_expr *base,
                                        const struct ast_expr *index)
{
    const struct place *parent = wgsl_emit_place(em, base);
    if (index->effects)
        parent = wgsl_pin(em, parent, false);
    const char *text = wgsl_emit_expr(em, index);
    /* GLSL would check a constant index against the placeholder length of a missing override. */
    if (base->type->length && !base->type->length->value)
        text = wgsl_emit_variable(em, index->type, text, false);
    return wgsl_step(em, (struct place){parent, text, true, wgsl_is_stable(index)});
}

const struct place *wgsl_emit_place(struct wgsl_emitter *em, const struct ast_expr *e)
{
    if (e->kind == EXPR_NAME)
        return e->decl->place;
    const struct ast_expr *base = e->operands.items[0];
    if (e->kind == EXPR_INDEX)
        return emit_element(em, base, e->operands.items[1]);
    const struct place *place = wgsl_emit_place(em, base);
    return e->kind == EXPR_MEMBER ? member_of(em, place, base->type, e->picks[0]) : place;
}

/* Stores member by member, since the padding in a buffer must stay as it is. */
static void store_around_padding(struct wgsl_emitter *em, const struct type *type, const char *to,
                                 const char *from)
{
    if (!type->has_padding) {
        CODE(em, "%s = %s;", to, from);
    } else if (type->kind == TYPE_STRUCT) {
        for (size_t i = 0; i < type->count; i++)
            store_around_padding(em, type->members[i].type, wgsl_format(em->cx, "%s.m%zu", to, i),
                                 wgsl_format(em->cx, "%s.m%zu", from, i));
    } else {
        const char *i = wgsl_fresh_name(em, 'v');
        CODE(em, "for (uint %s = 0u; %s < %uu; %s++) {", i, i, type->count, i);
        store_around_padding(em, type->element, wgsl_format(em->cx, "%s[%s]", to, i),
                             wgsl_format(em->cx, "%s[%s]", from, i));
        CODE(em, "}");
    }
}

void wgsl_emit_store(struct wgsl_emitter *em, const struct ast_expr *target,
                     const struct ast_expr *value)
{
    bool in_parts = target->type->has_padding && target->reference->space == SPACE_STORAGE;
    const struct place *place = wgsl_emit_place(em, target);
    if (value->effects || in_parts)
        place = wgsl_pin(em, place, false);
    const char *to = wgsl_place_text(em, place);
    const char *from = wgsl_emit_expr(em, value);
    if (in_parts)
        store_around_padding(em, value->type, to, wgsl_emit_variable(em, value->type, from, false));
    else
        CODE(em, "%s = %s;", to, from);
}
