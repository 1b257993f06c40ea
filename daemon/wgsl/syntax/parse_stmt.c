/* Parses statements. */
#include <string.h>

#include "wgsl/syntax/parse.h"

static struct stmt *parse_statement(struct wgsl_parser *p);

static struct stmt *new_stmt(const struct wgsl_parser *p, enum stmt_kind kind)
{
    struct stmt *s = MAKE(p->cx, struct stmt, 1);
    s->kind = kind;
    s->at = p->next->at;
    return s;
}

/* Starts a statement, and takes the keyword that it opens with. */
static struct stmt *open_stmt(struct wgsl_parser *p, enum stmt_kind kind)
{
    struct stmt *s = new_stmt(p, kind);
    p->next++;
    return s;
}

static struct stmt *block_of(const struct wgsl_parser *p, struct stmt *child)
{
    struct stmt *block = new_stmt(p, STMT_BLOCK);
    APPEND(p->cx, &block->children, child);
    return block;
}

static bool sees_break_if(const struct wgsl_parser *p)
{
    return wgsl_sees(p, "break") && strcmp(p->next[1].name->text, "if") == 0;
}

/* A block up to its closing brace, or to what may only come last in a loop. */
static struct stmt *parse_open_block(struct wgsl_parser *p)
{
    wgsl_parse_attributes_on(p, ON_STATEMENT);
    struct stmt *block = new_stmt(p, STMT_BLOCK);
    wgsl_expect(p, "{");
    while (!wgsl_sees(p, "}") && !wgsl_sees(p, "continuing") && !sees_break_if(p)) {
        if (p->next->kind == TOKEN_END)
            FAIL(p->cx, block->at, "this '{' is never closed");
        if (wgsl_accept(p, ";"))
            continue;
        struct stmt *child = parse_statement(p);
        APPEND(p->cx, &block->children, child);
    }
    return block;
}

static void close_block(struct wgsl_parser *p)
{
    if (sees_break_if(p))
        FAIL(p->cx, p->next->at, "'break if' can only end a continuing block");
    wgsl_expect(p, "}");
}

struct stmt *wgsl_parse_block(struct wgsl_parser *p)
{
    struct stmt *block = parse_open_block(p);
    close_block(p);
    return block;
}

static bool sees_step(const struct wgsl_parser *p)
{
    return (wgsl_sees(p, "+") || wgsl_sees(p, "-")) && p->next[1].name == p->next->name &&
           p->next[1].at == p->next->at + 1;
}

/* An assignment of any kind, or a call. */
static struct stmt *parse_update(struct wgsl_parser *p)
{
    struct stmt *s = new_stmt(p, STMT_ASSIGN);
    if (wgsl_accept(p, "_")) {
        s->kind = STMT_PHONY;
        wgsl_expect(p, "=");
        s->expr = wgsl_parse_expr(p);
        return s;
    }
    struct ast_expr *first = wgsl_parse_unary(p);
    const struct wgsl_token *token = p->next;
    const char *symbol = token->name->text;
    if (sees_step(p)) {
        p->next += 2;
        s->steps = true;
        s->operation = token->name;
        s->expr = wgsl_expr(p->cx, EXPR_LITERAL, token->at, NULL, NULL);
        s->expr->value = wgsl_value_of(p->cx, wgsl_scalar_type(p->cx, SCALAR_ABSTRACT_INT),
                                       &(union numeric){.i = 1});
    } else if (wgsl_listed("= += -= *= /= %= &= |= ^= <<= >>=", symbol)) {
        p->next++;
        s->operation = symbol[1] ? wgsl_name(p->cx, symbol, strlen(symbol) - 1) : NULL;
        s->expr = wgsl_parse_expr(p);
    } else if (first->kind == EXPR_CALL) {
        s->kind = STMT_CALL;
        s->expr = first;
        return s;
    } else {
        wgsl_expected(p, "an assignment");
    }
    s->at = token->at;
    s->target = first;
    return s;
}

static struct stmt *parse_declaration_or_update(struct wgsl_parser *p)
{
    if (wgsl_sees(p, "override"))
        FAIL(p->cx, p->next->at, "an override must be declared outside functions");
    struct decl *decl = wgsl_parse_value_decl(p);
    if (!decl)
        return parse_update(p);
    struct stmt *s = new_stmt(p, STMT_DECLARE);
    s->at = decl->at;
    s->decl = decl;
    return s;
}

static struct stmt *parse_if(struct wgsl_parser *p)
{
    struct stmt *s = open_stmt(p, STMT_IF);
    s->expr = wgsl_parse_expr(p);
    s->body = wgsl_parse_block(p);
    if (wgsl_accept(p, "else"))
        s->other = wgsl_sees(p, "if") ? parse_statement(p) : wgsl_parse_block(p);
    return s;
}

static struct stmt *parse_case(struct wgsl_parser *p)
{
    struct stmt *s = new_stmt(p, STMT_CASE);
    if (wgsl_accept(p, "default")) {
        APPEND(p->cx, &s->selectors, NULL);
    } else if (wgsl_accept(p, "case")) {
        do {
            struct ast_expr *selector = wgsl_accept(p, "default") ? NULL : wgsl_parse_expr(p);
            APPEND(p->cx, &s->selectors, selector);
        } while (wgsl_accept(p, ",") && !wgsl_sees(p, ":") && !wgsl_sees(p, "{") &&
                 !wgsl_sees(p, "@"));
    } else {
        wgsl_expected(p, "'case' or 'default'");
    }
    wgsl_accept(p, ":");
    s->body = wgsl_parse_block(p);
    return s;
}

static struct stmt *parse_switch(struct wgsl_parser *p)
{
    struct stmt *s = open_stmt(p, STMT_SWITCH);
    s->expr = wgsl_parse_expr(p);
    wgsl_parse_attributes_on(p, ON_STATEMENT);
    wgsl_expect(p, "{");
    while (!wgsl_accept(p, "}")) {
        struct stmt *clause = parse_case(p);
        APPEND(p->cx, &s->children, clause);
    }
    return s;
}

static struct stmt *parse_loop(struct wgsl_parser *p)
{
    struct stmt *s = open_stmt(p, STMT_LOOP);
    s->body = parse_open_block(p);
    if (wgsl_accept(p, "continuing")) {
        s->other = parse_open_block(p);
        if (sees_break_if(p)) {
            struct stmt *last = open_stmt(p, STMT_BREAK);
            wgsl_expect(p, "if");
            last->expr = wgsl_parse_expr(p);
            wgsl_expect(p, ";");
            APPEND(p->cx, &s->other->children, last);
        }
        close_block(p);
    }
    close_block(p);
    return s;
}

static struct stmt *parse_while(struct wgsl_parser *p)
{
    struct stmt *s = open_stmt(p, STMT_LOOP);
    s->expr = wgsl_parse_expr(p);
    s->body = wgsl_parse_block(p);
    return s;
}

/* Gives a block that holds the first clause and a loop. */
static struct stmt *parse_for(struct wgsl_parser *p)
{
    struct stmt *block = new_stmt(p, STMT_BLOCK);
    struct stmt *loop = open_stmt(p, STMT_LOOP);
    wgsl_expect(p, "(");
    if (!wgsl_sees(p, ";")) {
        struct stmt *first = parse_declaration_or_update(p);
        APPEND(p->cx, &block->children, first);
    }
    wgsl_expect(p, ";");
    if (!wgsl_sees(p, ";"))
        loop->expr = wgsl_parse_expr(p);
    wgsl_expect(p, ";");
    if (!wgsl_sees(p, ")"))
        loop->other = block_of(p, parse_update(p));
    wgsl_expect(p, ")");
    /* A continuing block sees the body's names, so the extra block hides them from the update. */
    loop->body = block_of(p, wgsl_parse_block(p));
    APPEND(p->cx, &block->children, loop);
    return block;
}

/* Parses a statement that ends with a semicolon, but leaves the semicolon. */
static struct stmt *parse_simple(struct wgsl_parser *p)
{
    if (wgsl_sees(p, "break"))
        return open_stmt(p, STMT_BREAK);
    if (wgsl_sees(p, "continue"))
        return open_stmt(p, STMT_CONTINUE);
    if (wgsl_sees(p, "discard"))
        return open_stmt(p, STMT_DISCARD);
    if (!wgsl_sees(p, "return"))
        return parse_declaration_or_update(p);
    struct stmt *s = open_stmt(p, STMT_RETURN);
    if (!wgsl_sees(p, ";"))
        s->expr = wgsl_parse_expr(p);
    return s;
}

static struct stmt *parse_any(struct wgsl_parser *p)
{
    static const struct {
        const char *opening;
        struct stmt *(*parse)(struct wgsl_parser *p);
    } compounds[] = {{"{", wgsl_parse_block}, {"if", parse_if},       {"switch", parse_switch},
                     {"loop", parse_loop},    {"while", parse_while}, {"for", parse_for}};
    attribute_list attributes = wgsl_parse_attributes_on(p, ON_STATEMENT);
    for (size_t i = 0; i < COUNT_OF(compounds); i++)
        if (wgsl_sees(p, compounds[i].opening))
            return compounds[i].parse(p);

    wgsl_check_site(p, attributes, ON_NOTHING);
    struct stmt *s = parse_simple(p);
    wgsl_expect(p, ";");
    return s;
}

static struct stmt *parse_statement(struct wgsl_parser *p)
{
    wgsl_descend(p->cx, p->next->at);
    struct stmt *s = parse_any(p);
    wgsl_ascend(p->cx);
    return s;
}
