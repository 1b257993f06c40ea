/* Reads WGSL's numeric literals. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/c_locale.h"
#include "wgsl/syntax/characters.h"
#include "wgsl/syntax/lex.h"

/* A literal up to its suffix. */
struct literal_parts {
    size_t size;
    bool hex, point, exponent;
    bool has_digits;
};

static struct literal_parts scan(const char *text)
{
    static const char decimal[] = "0123456789";
    struct literal_parts n = {.hex = text[0] == '0' && tolower((unsigned char)text[1]) == 'x'};
    const char *digits = n.hex ? "0123456789abcdefABCDEF" : decimal;
    const char *start = n.hex ? text + 2 : text;
    const char *p = start + strspn(start, digits);
    n.point = *p == '.';
    if (n.point)
        p += 1 + strspn(p + 1, digits);
    n.has_digits = p - start > n.point;

    if (tolower((unsigned char)*p) == (n.hex ? 'p' : 'e')) {
        const char *power = p + 1 + (p[1] == '+' || p[1] == '-');
        n.exponent = isdigit((unsigned char)*power);
        if (n.exponent)
            p = power + strspn(power, decimal);
    }
    n.size = (size_t)(p - text);
    return n;
}

/* SCALAR_NONE if the two do not make a literal. */
static enum scalar scalar_of(const char *text, struct literal_parts n, const char *suffix)
{
    bool real = n.point || n.exponent;
    if (!n.has_digits || (!real && !n.hex && text[0] == '0' && n.size > 1))
        return SCALAR_NONE;
    if (!*suffix)
        return real ? SCALAR_ABSTRACT_FLOAT : SCALAR_ABSTRACT_INT;
    if (wgsl_listed("i u", suffix) && !real)
        return *suffix == 'i' ? SCALAR_I32 : SCALAR_U32;
    if (wgsl_listed("f h", suffix) && (!n.hex || n.exponent))
        return *suffix == 'f' ? SCALAR_F32 : SCALAR_F16;
    return SCALAR_NONE;
}

static bool parse(const char *text, bool hex, enum scalar scalar, union numeric *out)
{
    if (!is_float(scalar)) {
        errno = 0;
        out->i = strtoll(text, NULL, hex ? 16 : 10);
        return errno == 0 && wgsl_number_fits(scalar, out);
    }
    locale_t previous = c_locale_enter();
    out->f = scalar == SCALAR_F32 ? strtof(text, NULL) : strtod(text, NULL);
    c_locale_leave(previous);
    return wgsl_number_fits(scalar, out);
}

size_t wgsl_lex_number(struct context *cx, const char *text, struct wgsl_token *token)
{
    struct literal_parts numeral = scan(text);
    size_t size = numeral.size + wgsl_word_size(text + numeral.size);
    const char *literal = wgsl_copy(cx, text, size);
    const char *suffix = literal + numeral.size;
    if (wgsl_listed("li lu lf", suffix))
        FAIL_AS(cx, STATUS_UNSUPPORTED, token->at,
                "64-bit numbers are not standard WGSL and are not supported; use GLSL for them");

    enum scalar scalar = scalar_of(text, numeral, suffix);
    if (scalar == SCALAR_NONE)
        FAIL(cx, token->at, "'%s' is not a number in WGSL", literal);
    struct type *type = wgsl_scalar_type(cx, scalar);
    union numeric number;
    if (!parse(literal, numeral.hex, scalar, &number))
        FAIL(cx, token->at, "%s does not fit in %s", literal, type->name);
    token->value = wgsl_value_of(cx, type, &number);
    return size;
}
