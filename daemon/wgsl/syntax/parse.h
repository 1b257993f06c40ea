/* Builds the tree from tokens, by recursive descent. */
#pragma once

#include "wgsl/ir/ast.h"
#include "wgsl/syntax/lex.h"

struct ast_module *wgsl_parse(struct context *cx, const struct wgsl_token *tokens);

/* The rest is for the parser's own files. */

struct wgsl_parser {
    struct context *cx;
    const struct wgsl_token *next;
};

/* parse_token.c */
bool wgsl_sees(const struct wgsl_parser *p, const char *text);
bool wgsl_accept(struct wgsl_parser *p, const char *text);
void wgsl_expect(struct wgsl_parser *p, const char *text);
noreturn void wgsl_expected(const struct wgsl_parser *p, const char *what);
struct symbol *wgsl_parse_word(struct wgsl_parser *p);
/* After an item of a list: takes a comma, the closing symbol or both, and says if more follows. */
bool wgsl_list_goes_on(struct wgsl_parser *p, const char *close);

/* parse_expr.c */
struct ast_expr *wgsl_parse_expr(struct wgsl_parser *p);
struct ast_expr *wgsl_parse_unary(struct wgsl_parser *p);
struct ast_expr *wgsl_parse_type(struct wgsl_parser *p);
expr_list wgsl_parse_arguments(struct wgsl_parser *p);
/* Empty if no template list follows. */
expr_list wgsl_parse_templates(struct wgsl_parser *p);

/* parse_attribute.c */
enum site {
    ON_NOTHING = 0,
    ON_VARIABLE = 1,
    ON_OVERRIDE = 2,
    ON_FUNCTION = 4,
    ON_SIGNATURE = 8, /* A parameter or a result. */
    ON_MEMBER = 16,
    ON_STATEMENT = 32,
};
attribute_list wgsl_parse_attributes(struct wgsl_parser *p);
void wgsl_check_site(const struct wgsl_parser *p, attribute_list attributes, enum site site);
attribute_list wgsl_parse_attributes_on(struct wgsl_parser *p, enum site site);
void wgsl_parse_directives(struct wgsl_parser *p, struct ast_module *module);

/* parse_stmt.c */
struct stmt *wgsl_parse_block(struct wgsl_parser *p);

/* parse_decl.c. A const, override, let, var or const_assert; NULL if none follows. */
struct decl *wgsl_parse_value_decl(struct wgsl_parser *p);
