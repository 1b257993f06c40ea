/* Parses declarations, and the module that they make up. */
#include <string.h>

#include "wgsl/syntax/parse.h"

static struct decl *new_decl(const struct wgsl_parser *p, enum decl_kind kind)
{
    struct decl *decl = MAKE(p->cx, struct decl, 1);
    decl->kind = kind;
    decl->at = p->next->at;
    return decl;
}

static struct decl *parse_named(struct wgsl_parser *p, enum decl_kind kind)
{
    struct decl *decl = new_decl(p, kind);
    decl->name = wgsl_parse_word(p);
    if (decl->name->reserved)
        FAIL(p->cx, decl->at, "WGSL reserves '%s'; choose another name", decl->name->text);
    if (strncmp(decl->name->text, "__", 2) == 0)
        FAIL(p->cx, decl->at, "a name cannot start with two underscores");
    return decl;
}

static struct decl *parse_value(struct wgsl_parser *p, enum decl_kind kind)
{
    expr_list templates = kind == DECL_VAR ? wgsl_parse_templates(p) : (expr_list){0};
    struct decl *decl = parse_named(p, kind);
    decl->templates = templates;
    if (wgsl_accept(p, ":"))
        decl->written_type = wgsl_parse_type(p);
    if (kind == DECL_CONST || kind == DECL_LET || wgsl_sees(p, "=")) {
        wgsl_expect(p, "=");
        decl->initializer = wgsl_parse_expr(p);
    } else if (!decl->written_type) {
        wgsl_expected(p, "':' and a type, or '=' and a value");
    }
    return decl;
}

struct decl *wgsl_parse_value_decl(struct wgsl_parser *p)
{
    static const char *const keywords[] = {[DECL_CONST] = "const",
                                           [DECL_OVERRIDE] = "override",
                                           [DECL_LET] = "let",
                                           [DECL_VAR] = "var"};
    for (size_t kind = 0; kind < COUNT_OF(keywords); kind++)
        if (wgsl_accept(p, keywords[kind]))
            return parse_value(p, (enum decl_kind)kind);
    if (!wgsl_sees(p, "const_assert"))
        return NULL;
    struct decl *decl = new_decl(p, DECL_ASSERT);
    p->next++;
    decl->initializer = wgsl_parse_expr(p);
    return decl;
}

/* One or more members or parameters, and the symbol that closes them. */
static void parse_parts(struct wgsl_parser *p, struct decl *owner, enum decl_kind kind)
{
    bool members = kind == DECL_MEMBER;
    do {
        attribute_list attributes = wgsl_parse_attributes_on(p, members ? ON_MEMBER : ON_SIGNATURE);
        struct decl *part = parse_named(p, kind);
        part->attributes = attributes;
        wgsl_expect(p, ":");
        part->written_type = wgsl_parse_type(p);
        if (owner->parts.count == MAX_LIST)
            FAIL(p->cx, part->at, "'%s' has more than the limit of %d %s", owner->name->text,
                 MAX_LIST, members ? "members" : "parameters");
        APPEND(p->cx, &owner->parts, part);
    } while (wgsl_list_goes_on(p, members ? "}" : ")"));
}

static struct decl *parse_function(struct wgsl_parser *p)
{
    struct decl *decl = parse_named(p, DECL_FUNCTION);
    wgsl_expect(p, "(");
    if (!wgsl_accept(p, ")"))
        parse_parts(p, decl, DECL_PARAMETER);
    if (wgsl_accept(p, "->")) {
        wgsl_parse_attributes_on(p, ON_SIGNATURE);
        decl->written_type = wgsl_parse_type(p);
    }
    decl->body = wgsl_parse_block(p);
    return decl;
}

static struct decl *parse_global(struct wgsl_parser *p)
{
    if (wgsl_accept(p, "fn"))
        return parse_function(p);
    if (wgsl_accept(p, "struct")) {
        struct decl *decl = parse_named(p, DECL_STRUCT);
        wgsl_expect(p, "{");
        parse_parts(p, decl, DECL_MEMBER);
        return decl;
    }
    if (wgsl_sees(p, "let"))
        FAIL(p->cx, p->next->at, "'let' is only for functions; use 'const' here");
    if (wgsl_sees(p, "enable") || wgsl_sees(p, "requires") || wgsl_sees(p, "diagnostic"))
        FAIL(p->cx, p->next->at, "'%s' must come before all declarations", p->next->name->text);

    struct decl *decl = wgsl_parse_value_decl(p);
    if (!decl) {
        if (!wgsl_accept(p, "alias"))
            wgsl_expected(p, "a declaration");
        decl = parse_named(p, DECL_ALIAS);
        wgsl_expect(p, "=");
        decl->written_type = wgsl_parse_type(p);
    }
    wgsl_expect(p, ";");
    return decl;
}

struct ast_module *wgsl_parse(struct context *cx, const struct wgsl_token *tokens)
{
    static const enum site sites[DECL_ASSERT + 1] = {
        [DECL_VAR] = ON_VARIABLE, [DECL_OVERRIDE] = ON_OVERRIDE, [DECL_FUNCTION] = ON_FUNCTION};
    struct wgsl_parser p = {cx, tokens};
    struct ast_module *module = MAKE(cx, struct ast_module, 1);
    wgsl_parse_directives(&p, module);
    while (p.next->kind != TOKEN_END) {
        if (wgsl_accept(&p, ";"))
            continue;
        attribute_list attributes = wgsl_parse_attributes(&p);
        struct decl *decl = parse_global(&p);
        wgsl_check_site(&p, attributes, sites[decl->kind]);
        decl->attributes = attributes;
        APPEND(cx, &module->decls, decl);
    }
    return module;
}
