/* Parses expressions, of which types are a kind. */
#include "wgsl/syntax/parse.h"

/* Loosest first. The standard wants brackets between some of these, but wgpu takes them without,
 * in C's order, and shaders rely on that. */
static const char *const levels[] = {"||",    "&&",        "|",     "^",   "&",
                                     "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};

static expr_list parse_list(struct wgsl_parser *p, const char *close)
{
    expr_list list = {0};
    do {
        struct ast_expr *item = wgsl_parse_expr(p);
        APPEND(p->cx, &list, item);
    } while (wgsl_list_goes_on(p, close));
    return list;
}

expr_list wgsl_parse_arguments(struct wgsl_parser *p)
{
    wgsl_expect(p, "(");
    return wgsl_accept(p, ")") ? (expr_list){0} : parse_list(p, ")");
}

expr_list wgsl_parse_templates(struct wgsl_parser *p)
{
    if (p->next->kind != TOKEN_TEMPLATE_START)
        return (expr_list){0};
    p->next++;
    return parse_list(p, ">");
}

static struct ast_expr *parse_name(struct wgsl_parser *p, const char *what)
{
    if (p->next->kind != TOKEN_WORD || p->next->name->keyword)
        wgsl_expected(p, what);
    struct ast_expr *e = wgsl_expr(p->cx, EXPR_NAME, p->next->at, NULL, NULL);
    e->name = wgsl_parse_word(p);
    e->templates = wgsl_parse_templates(p);
    return e;
}

struct ast_expr *wgsl_parse_type(struct wgsl_parser *p)
{
    return parse_name(p, "a type");
}

static struct ast_expr *parse_primary(struct wgsl_parser *p)
{
    if (wgsl_accept(p, "(")) {
        struct ast_expr *e = wgsl_parse_expr(p);
        wgsl_expect(p, ")");
        return e;
    }
    struct const_value *value = p->next->value;
    if (wgsl_sees(p, "true") || wgsl_sees(p, "false"))
        value = wgsl_value_of(p->cx, wgsl_scalar_type(p->cx, SCALAR_BOOL),
                              &(union numeric){.i = wgsl_sees(p, "true")});
    if (value) {
        struct ast_expr *e = wgsl_expr(p->cx, EXPR_LITERAL, p->next++->at, NULL, NULL);
        e->value = value;
        return e;
    }
    struct ast_expr *e = parse_name(p, "an expression");
    if (wgsl_sees(p, "(")) {
        e->kind = EXPR_CALL;
        e->operands = wgsl_parse_arguments(p);
    }
    return e;
}

static struct ast_expr *parse_postfix(struct wgsl_parser *p)
{
    struct ast_expr *e = parse_primary(p);
    for (;;) {
        uint32_t at = p->next->at;
        if (wgsl_accept(p, "[")) {
            e = wgsl_expr(p->cx, EXPR_INDEX, at, e, wgsl_parse_expr(p));
            wgsl_expect(p, "]");
        } else if (wgsl_accept(p, ".")) {
            e = wgsl_expr(p->cx, EXPR_MEMBER, p->next->at, e, NULL);
            e->name = wgsl_parse_word(p);
        } else {
            return e;
        }
    }
}

struct ast_expr *wgsl_parse_unary(struct wgsl_parser *p)
{
    const struct wgsl_token *token = p->next;
    struct ast_expr *e;
    wgsl_descend(p->cx, token->at);
    if (wgsl_accept(p, "&")) {
        e = wgsl_expr(p->cx, EXPR_ADDRESS, token->at, wgsl_parse_unary(p), NULL);
    } else if (wgsl_accept(p, "*")) {
        e = wgsl_expr(p->cx, EXPR_DEREFERENCE, token->at, wgsl_parse_unary(p), NULL);
    } else if (wgsl_accept(p, "-") || wgsl_accept(p, "!") || wgsl_accept(p, "~")) {
        e = wgsl_expr(p->cx, EXPR_BUILTIN, token->at, wgsl_parse_unary(p), NULL);
        e->name = token->name;
    } else {
        e = parse_postfix(p);
    }
    wgsl_ascend(p->cx);
    return e;
}

/* From 1 up; 0 if it is no binary operator. */
static size_t level_of(const struct wgsl_token *token)
{
    for (size_t i = 0; token->kind == TOKEN_SYMBOL && i < COUNT_OF(levels); i++)
        if (wgsl_listed(levels[i], token->name->text))
            return i + 1;
    return 0;
}

/* Takes the operators that bind tighter than `floor`. */
static struct ast_expr *parse_binary(struct wgsl_parser *p, size_t floor)
{
    struct ast_expr *e = wgsl_parse_unary(p);
    for (size_t level = level_of(p->next); level > floor; level = level_of(p->next)) {
        enum ast_expr_kind kind = wgsl_sees(p, "||")   ? EXPR_OR
                                  : wgsl_sees(p, "&&") ? EXPR_AND
                                                       : EXPR_BUILTIN;
        const struct wgsl_token *token = p->next++;
        wgsl_descend(p->cx, token->at);
        e = wgsl_expr(p->cx, kind, token->at, e, parse_binary(p, level));
        wgsl_ascend(p->cx);
        e->name = token->name;
    }
    return e;
}

struct ast_expr *wgsl_parse_expr(struct wgsl_parser *p)
{
    return parse_binary(p, 0);
}
