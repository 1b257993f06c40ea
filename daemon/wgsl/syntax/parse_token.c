/* The parser's steps from one token to the next. */
#include <string.h>

#include "wgsl/syntax/parse.h"

bool wgsl_sees(const struct wgsl_parser *p, const char *text)
{
    return strcmp(p->next->name->text, text) == 0;
}

bool wgsl_accept(struct wgsl_parser *p, const char *text)
{
    bool seen = wgsl_sees(p, text);
    p->next += seen;
    return seen;
}

void wgsl_expected(const struct wgsl_parser *p, const char *what)
{
    if (p->next->kind == TOKEN_END)
        FAIL(p->cx, p->next->at, "expected %s, but the source ends", what);
    FAIL(p->cx, p->next->at, "expected %s, found '%s'", what, p->next->name->text);
}

void wgsl_expect(struct wgsl_parser *p, const char *text)
{
    if (!wgsl_accept(p, text))
        wgsl_expected(p, wgsl_format(p->cx, "'%s'", text));
}

struct symbol *wgsl_parse_word(struct wgsl_parser *p)
{
    if (p->next->kind != TOKEN_WORD)
        wgsl_expected(p, "a name");
    return p->next++->name;
}

bool wgsl_list_goes_on(struct wgsl_parser *p, const char *close)
{
    bool comma = wgsl_accept(p, ",");
    if (wgsl_accept(p, close))
        return false;
    if (!comma && *close == ')' &&
        (p->next->kind == TOKEN_TEMPLATE_START || p->next[-1].kind == TOKEN_TEMPLATE_END))
        FAIL(p->cx, p->next->at,
             "expected ',' or ')'; WGSL reads a < b, c > d as a template, so if those are "
             "comparisons, put the first in brackets");
    if (!comma)
        wgsl_expected(p, wgsl_format(p->cx, "',' or '%s'", close));
    return true;
}
