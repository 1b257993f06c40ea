/* Checks statements, and finds the ways in which control can leave each. */
#include <inttypes.h>

#include "wgsl/builtins/builtin.h"
#include "wgsl/check/check.h"

enum { FALLS_THROUGH = 1, BREAKS = 2, CONTINUES = 4, RETURNS = 8 };

static unsigned check_stmt(struct wgsl_checker *c, struct stmt *s);

static unsigned check_children(struct wgsl_checker *c, const struct stmt *block)
{
    unsigned exits = FALLS_THROUGH;
    for (size_t i = 0; i < block->children.count; i++) {
        unsigned next = check_stmt(c, block->children.items[i]);
        if (exits & FALLS_THROUGH)
            exits = (exits & ~(unsigned)FALLS_THROUGH) | next;
    }
    return exits;
}

static unsigned check_block(struct wgsl_checker *c, const struct stmt *block)
{
    c->scope++;
    unsigned exits = check_children(c, block);
    wgsl_close_scope(c);
    return exits;
}

static void check_condition(struct wgsl_checker *c, struct ast_expr *e)
{
    wgsl_check_as(c, e, wgsl_scalar_type(c->cx, SCALAR_BOOL));
}

static unsigned check_if(struct wgsl_checker *c, const struct stmt *s)
{
    check_condition(c, s->expr);
    unsigned exits = check_block(c, s->body);
    return exits | (s->other ? check_stmt(c, s->other) : FALLS_THROUGH);
}

static unsigned check_loop(struct wgsl_checker *c, struct stmt *s)
{
    unsigned exits = 0;
    if (s->expr) {
        check_condition(c, s->expr);
        exits = BREAKS;
    }
    struct breakable flow = {.outer = c->flow, .stmt = s, .scope = ++c->scope};
    c->flow = &flow;
    exits |= check_children(c, s->body);
    flow.in_continuing = true;
    if (s->other) {
        unsigned more = check_block(c, s->other);
        exits |= exits & (FALLS_THROUGH | CONTINUES) ? more : 0;
    }
    c->flow = flow.outer;
    wgsl_close_scope(c);

    if (!(exits & (BREAKS | RETURNS)))
        FAIL(c->cx, s->at, "this loop never ends: it has no 'break' or 'return'");
    return (exits & RETURNS) | (exits & BREAKS ? FALLS_THROUGH : 0);
}

/* All the selectors but `default`, which must be there once. */
static expr_list list_selectors(struct wgsl_checker *c, const struct stmt *s)
{
    expr_list list = {0};
    size_t defaults = 0;
    for (size_t i = 0; i < s->children.count; i++) {
        const expr_list *selectors = &s->children.items[i]->selectors;
        for (size_t j = 0; j < selectors->count; j++) {
            if (selectors->items[j])
                APPEND(c->cx, &list, selectors->items[j]);
            else
                defaults++;
        }
    }
    if (defaults != 1)
        FAIL(c->cx, s->at, "a switch needs one 'default', and this has %zu", defaults);
    if (list.count > MAX_LIST)
        FAIL(c->cx, s->at, "this switch has %zu cases, and the limit is %d", list.count, MAX_LIST);
    return list;
}

static void check_selectors(struct wgsl_checker *c, const struct stmt *s)
{
    struct type *type = wgsl_check_value(c, s->expr);
    if (type->kind != TYPE_SCALAR || !is_integer(type->scalar))
        FAIL(c->cx, s->expr->at, "a switch is on i32 or u32, not %s", type->name);
    expr_list list = list_selectors(c, s);
    for (size_t i = 0; i < list.count; i++) {
        struct type *other = wgsl_check_value(c, list.items[i]);
        type = is_integer(other->scalar) ? wgsl_common_type(c, type, other) : type;
    }
    type = wgsl_concrete_type(c->cx, type);
    wgsl_convert(c, s->expr, type);
    for (size_t i = 0; i < list.count; i++) {
        wgsl_convert(c, list.items[i], type);
        int64_t number = wgsl_constant(c, list.items[i], "a case")->number.i;
        for (size_t j = 0; j < i; j++)
            if (list.items[j]->value->number.i == number)
                FAIL(c->cx, list.items[i]->at, "there is already a case for %" PRId64, number);
    }
}

static unsigned check_switch(struct wgsl_checker *c, struct stmt *s)
{
    check_selectors(c, s);
    struct breakable flow = {.outer = c->flow, .stmt = s};
    c->flow = &flow;
    unsigned exits = 0;
    for (size_t i = 0; i < s->children.count; i++)
        exits |= check_block(c, s->children.items[i]->body);
    c->flow = flow.outer;
    return exits & BREAKS ? (exits & ~(unsigned)BREAKS) | FALLS_THROUGH : exits;
}

static unsigned check_break(struct wgsl_checker *c, const struct stmt *s)
{
    if (s->expr) {
        check_condition(c, s->expr);
        return BREAKS | FALLS_THROUGH;
    }
    if (!c->flow)
        FAIL(c->cx, s->at, "'break' must be in a loop or a switch");
    if (c->flow->in_continuing)
        FAIL(c->cx, s->at, "a continuing block cannot 'break'; end it with 'break if'");
    return BREAKS;
}

static unsigned check_continue(const struct wgsl_checker *c, const struct stmt *s)
{
    struct breakable *flow = c->flow;
    while (flow && flow->stmt->kind != STMT_LOOP)
        flow = flow->outer;
    if (!flow || flow->in_continuing)
        FAIL(c->cx, s->at, "'continue' must be in a loop's body");
    if (!flow->stmt->continued)
        flow->first_continue = s->at;
    flow->stmt->continued = true;
    return CONTINUES;
}

static unsigned check_return(struct wgsl_checker *c, const struct stmt *s)
{
    for (const struct breakable *flow = c->flow; flow; flow = flow->outer)
        if (flow->in_continuing)
            FAIL(c->cx, s->at, "a continuing block cannot 'return'");
    const struct decl *function = c->global;
    if (!s->expr != !function->type)
        FAIL(c->cx, s->at, "'%s' returns %s", function->name->text,
             function->type ? function->type->name : "nothing");
    if (s->expr)
        wgsl_check_as(c, s->expr, function->type);
    return RETURNS;
}

static void check_call(struct wgsl_checker *c, struct ast_expr *e)
{
    const char *name = e->name->text;
    wgsl_check_expr(c, e);
    if (e->kind == EXPR_CALL ? wgsl_attribute(e->decl, "must_use") != NULL
                             : !e->builtin || !e->builtin->effects)
        FAIL(c->cx, e->at, "the result of '%s' must be used; to drop it, assign it to _", name);
}

static void check_phony(struct wgsl_checker *c, struct ast_expr *e)
{
    wgsl_check_expr(c, e);
    if (!e->type)
        FAIL(c->cx, e->at, "'%s' returns nothing", e->name->text);
}

static unsigned check_by_kind(struct wgsl_checker *c, struct stmt *s)
{
    switch (s->kind) {
    case STMT_DECLARE:
        wgsl_check_decl(c, s->decl);
        if (s->decl->name)
            wgsl_declare(c, s->decl);
        return FALLS_THROUGH;
    case STMT_ASSIGN:
        wgsl_check_assignment(c, s);
        return FALLS_THROUGH;
    case STMT_PHONY:
        check_phony(c, s->expr);
        return FALLS_THROUGH;
    case STMT_CALL:
        check_call(c, s->expr);
        return FALLS_THROUGH;
    case STMT_IF:
        return check_if(c, s);
    case STMT_SWITCH:
        return check_switch(c, s);
    case STMT_LOOP:
        return check_loop(c, s);
    case STMT_BREAK:
        return check_break(c, s);
    case STMT_CONTINUE:
        return check_continue(c, s);
    case STMT_RETURN:
        return check_return(c, s);
    case STMT_DISCARD:
        FAIL_AS(c->cx, STATUS_UNSUPPORTED, s->at,
                "'discard' is for fragment shaders, which are not supported");
    default:
        return check_block(c, s);
    }
}

static unsigned check_stmt(struct wgsl_checker *c, struct stmt *s)
{
    wgsl_descend(c->cx, s->at);
    unsigned exits = check_by_kind(c, s);
    wgsl_ascend(c->cx);
    return exits;
}

void wgsl_check_body(struct wgsl_checker *c, struct decl *function)
{
    c->scope++;
    for (size_t i = 0; i < function->parts.count; i++)
        wgsl_declare(c, function->parts.items[i]);
    if (check_children(c, function->body) & FALLS_THROUGH && function->type)
        FAIL(c->cx, function->at, "'%s' can end without returning %s", function->name->text,
             function->type->name);
    wgsl_close_scope(c);
}
