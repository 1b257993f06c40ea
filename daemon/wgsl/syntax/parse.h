/* Builds the tree from tokens, by recursive descent. */
#pragma once

#include "wgsl/ir/ast.h"
#include "wgsl/syntax/lex.h"

struct module *wgsl_parse(struct context *cx, const struct token *tokens);

/* The rest is for the parser's own files. */

struct parser {
    struct context *cx;
    const struct token *next;
};

/* parse_token.c */
bool wgsl_sees(const struct parser *p, const char *text);
bool wgsl_accept(struct parser *p, const char *text);
void wgsl_expect(struct parser *p, const char *text);
noreturn void wgsl_expected(const struct parser *p, const char *what);
struct name *wgsl_parse_word(struct parser *p);
/* After an item of a list: takes a comma, the closing symbol or both, and says if more follows. */
bool wgsl_list_goes_on(struct parser *p, const char *close);

/* parse_expr.c */
struct expr *wgsl_parse_expr(struct parser *p);
struct expr *wgsl_parse_unary(struct parser *p);
struct expr *wgsl_parse_type(struct parser *p);
expr_list wgsl_parse_arguments(struct parser *p);
/* Empty if no template list follows. */
expr_list wgsl_parse_templates(struct parser *p);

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
attribute_list wgsl_parse_attributes(struct parser *p);
void wgsl_check_site(const struct parser *p, attribute_list attributes, enum site site);
attribute_list wgsl_parse_attributes_on(struct parser *p, enum site site);
void wgsl_parse_directives(struct parser *p, struct module *module);

/* parse_stmt.c */
struct stmt *wgsl_parse_block(struct parser *p);

/* parse_decl.c. A const, override, let, var or const_assert; NULL if none follows. */
struct decl *wgsl_parse_value_decl(struct parser *p);
