/* Writes statements. */
#include <string.h>

#include "wgsl/emit/emit.h"

static void emit_stmt(struct wgsl_emitter *em, const struct stmt *s);

static void emit_local(struct wgsl_emitter *em, struct decl *decl)
{
    if (decl->kind != DECL_LET && decl->kind != DECL_VAR)
        return;
    if (decl->type->kind == TYPE_POINTER) {
        decl->place = wgsl_pin(em, wgsl_emit_place(em, decl->initializer), decl->escapes);
        return;
    }
    const char *value = decl->initializer ? wgsl_emit_expr(em, decl->initializer)
                                          : wgsl_emit_value(em, wgsl_zero(em->cx, decl->type));
    decl->glsl = wgsl_emit_variable(em, decl->type, value, decl->escapes);
    decl->place = wgsl_step(em, (struct place){.text = decl->glsl});
}

static void emit_if(struct wgsl_emitter *em, const struct stmt *s)
{
    CODE(em, "if (%s) {", wgsl_emit_expr(em, s->expr));
    wgsl_emit_children(em, s->body);
    if (s->other) {
        CODE(em, "} else {");
        emit_stmt(em, s->other);
    }
    CODE(em, "}");
}

static void emit_switch(struct wgsl_emitter *em, const struct stmt *s)
{
    CODE(em, "switch (%s) {", wgsl_emit_expr(em, s->expr));
    for (size_t i = 0; i < s->children.count; i++) {
        const struct stmt *clause = s->children.items[i];
        for (size_t j = 0; j < clause->selectors.count; j++) {
            if (clause->selectors.items[j])
                CODE(em, "case %s:", wgsl_emit_expr(em, clause->selectors.items[j]));
            else
                CODE(em, "default:");
        }
        emit_stmt(em, clause->body);
        CODE(em, "break;");
    }
    CODE(em, "}");
}

/* Moves a continuing block, written from line `start` on, into the loop's head, where `continue`
 * reaches it. A lone assignment becomes the `for` update. Anything else runs at the top of each
 * iteration after the first. */
static const char *head_with_continuing(struct wgsl_emitter *em, const struct stmt *block,
                                        size_t start)
{
    size_t count = em->code.count - start;
    const char *text = wgsl_join(em->cx, em->code.items + start, count, "\n");
    em->code.count = start;
    if (count == 1 && block->children.count == 1 && block->children.items[0]->kind == STMT_ASSIGN)
        return wgsl_format(em->cx, "for (;; %.*s) {", (int)strlen(text) - 1, text);
    const char *again = wgsl_fresh_name(em, 'v');
    return wgsl_format(em->cx, "for (bool %s = false;; %s = true) {\nif (%s) {\n%s\n}", again,
                       again, again, text);
}

static void emit_loop(struct wgsl_emitter *em, const struct stmt *s)
{
    size_t head = em->code.count;
    CODE(em, "for (;;) {");
    if (s->expr)
        CODE(em, "if (!%s) break;", wgsl_emit_expr(em, s->expr));
    wgsl_emit_children(em, s->body);
    size_t start = em->code.count;
    if (s->other)
        wgsl_emit_children(em, s->other);
    if (s->other && s->continued) {
        const char *text = head_with_continuing(em, s->other, start);
        em->code.items[head] = text;
    }
    CODE(em, "}");
}

static void emit_stmt(struct wgsl_emitter *em, const struct stmt *s)
{
    if (++em->statements > MAX_STATEMENTS)
        FAIL(em->cx, s->at,
             "with each function copied for each variable that it is pointed at, the shader has "
             "more than the limit of %d statements",
             MAX_STATEMENTS);
    switch (s->kind) {
    case STMT_DECLARE:
        emit_local(em, s->decl);
        break;
    case STMT_ASSIGN:
        if (s->decl)
            emit_local(em, s->decl);
        wgsl_emit_store(em, s->target, s->expr);
        break;
    case STMT_PHONY:
    case STMT_CALL:
        if (s->expr->effects || s->expr->fault)
            wgsl_emit_expr(em, s->expr);
        break;
    case STMT_IF:
        emit_if(em, s);
        break;
    case STMT_SWITCH:
        emit_switch(em, s);
        break;
    case STMT_LOOP:
        emit_loop(em, s);
        break;
    case STMT_BREAK:
        if (s->expr)
            CODE(em, "if (%s) break;", wgsl_emit_expr(em, s->expr));
        else
            CODE(em, "break;");
        break;
    case STMT_CONTINUE:
        CODE(em, "continue;");
        break;
    case STMT_RETURN:
        CODE(em, "return %s;", s->expr ? wgsl_emit_expr(em, s->expr) : "");
        break;
    default:
        CODE(em, "{");
        wgsl_emit_children(em, s);
        CODE(em, "}");
    }
}

void wgsl_emit_children(struct wgsl_emitter *em, const struct stmt *block)
{
    for (size_t i = 0; i < block->children.count; i++)
        emit_stmt(em, block->children.items[i]);
}
