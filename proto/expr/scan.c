/* Splits an expression into tokens. */
#include "proto/expr/scan.h"

#include <stdlib.h>
#include <string.h>

#include "proto/base/c_locale.h"
#include "proto/base/utf8.h"

#define DIGITS "0123456789"
#define LETTERS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { NUMBER_MAX_LENGTH = 1100 /* Any double can be written out in full. */ };

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

/* Returns 16, which is too large for every base, if the character is not a digit. */
static int digit_value(char c)
{
    if (is_one_of(c, DIGITS))
        return c - '0';
    return is_one_of(c, "abcdefABCDEF") ? (c | ' ') - 'a' + 10 : 16;
}

/* One underscore may stand between two digits. */
static const char *skip_digits(const char *at, int base)
{
    while (digit_value(*at) < base)
        at += at[1] == '_' && digit_value(at[2]) < base ? 2 : 1;
    return at;
}

static const char *skip_fraction_and_exponent(const char *at)
{
    if (*at == '.')
        at = skip_digits(at + 1, 10);
    if (!is_one_of(*at, "eE"))
        return at;
    const char *exponent = at + 1 + is_one_of(at[1], "+-");
    return is_one_of(*exponent, DIGITS) ? skip_digits(exponent, 10) : at;
}

static int number_base(const char *start)
{
    if (start[0] != '0' || !is_one_of(start[1], "xXoObB"))
        return 10;
    if (is_one_of(start[1], "xX"))
        return 16;
    return is_one_of(start[1], "oO") ? 8 : 2;
}

static struct expr_constant decimal_float(const char *at, const char *end)
{
    char plain[NUMBER_MAX_LENGTH + 1];
    size_t length = 0;
    for (; at < end; at++) {
        if (*at != '_')
            plain[length++] = *at;
    }
    plain[length] = '\0';

    locale_t previous = c_locale_enter();
    double real = strtod(plain, NULL);
    c_locale_leave(previous);
    return (struct expr_constant){.kind = CONSTANT_FLOAT, .real = real};
}

/* A float if it is too large for an integer. */
static struct expr_constant whole_number(const char *start, const char *end, int base)
{
    struct expr_constant sum = {.kind = CONSTANT_INTEGER};
    for (const char *at = start; at < end; at++) {
        struct expr_constant radix = {.kind = CONSTANT_INTEGER, .integer = base};
        struct expr_constant digit = {.kind = CONSTANT_INTEGER, .integer = digit_value(*at)};
        if (*at != '_' && constant_apply(FUNCTION_MULTIPLY, sum, radix, &sum))
            constant_apply(FUNCTION_ADD, sum, digit, &sum);
    }
    return sum.kind == CONSTANT_FLOAT && base == 10 ? decimal_float(start, end) : sum;
}

static enum status scan_number(struct expr_token *token, struct error *err)
{
    const char *start = token->start;
    int base = number_base(start);
    const char *digits = base == 10 ? start : start + 2 + (start[2] == '_');
    const char *whole_end = skip_digits(digits, base);
    const char *end = base == 10 ? skip_fraction_and_exponent(whole_end) : whole_end;

    size_t length = (size_t)(end - start) + strspn(end, LETTERS DIGITS ".");
    if (length > NUMBER_MAX_LENGTH)
        return expr_error(err, STATUS_TOO_LARGE, token->column,
                          "a number of %zu characters is over the limit of %d", length,
                          NUMBER_MAX_LENGTH);
    token->length = (int)length;
    if (end == digits || end != start + length)
        return expr_error(err, STATUS_INVALID_ARGUMENT, token->column,
                          "\"%.*s\" is no number like 12, 0.5, 1e-5 or 0xff, and no name, which "
                          "starts with a letter or _; a product needs its *",
                          token->length < 40 ? token->length : 40, start);
    if (end != whole_end) {
        token->value = decimal_float(start, end);
        return STATUS_OK;
    }
    if (base == 10 && start[0] == '0' && strspn(start, "0_") < length)
        return expr_error(err, STATUS_INVALID_ARGUMENT, token->column,
                          "a whole number may not start with 0: leave it out, or write 0o for "
                          "octal");
    token->value = whole_number(digits, end, base);
    return STATUS_OK;
}

static int symbol_length(const char *start)
{
    if (strncmp(start, "...", 3) == 0)
        return 3;
    /* && and || are no operators, but are kept whole for the error that says so. */
    if ((is_one_of(start[0], "*/<>&|") && start[1] == start[0]) ||
        (is_one_of(start[0], "<>=!") && start[1] == '='))
        return 2;
    size_t size = utf8_char_size(start);
    return size > 0 ? (int)size : 1;
}

enum status token_next(const char *text, struct expr_token *token, struct error *err)
{
    const char *start = token->start + token->length;
    start += strspn(start, " \t\r\n\f");
    size_t offset = (size_t)(start - text);
    size_t name_length = is_one_of(*start, LETTERS) ? strspn(start, LETTERS DIGITS ".") : 0;
    /* Checked as the text is read, so that brackets nested without end are refused for that. */
    if (offset + name_length > EXPR_MAX_BYTES)
        return expr_error(err, STATUS_TOO_LARGE, EXPR_MAX_BYTES + 1,
                          "an expression of %zu bytes is over the limit of %d: split it, with a "
                          "temporary for each part",
                          strlen(text), EXPR_MAX_BYTES);

    /* Bytes and characters agree, for parsing ends at the first that is not ASCII. */
    *token = (struct expr_token){.kind = TOKEN_END, .start = start, .column = (unsigned)offset + 1};
    if (name_length > 0) {
        token->kind = TOKEN_NAME;
        token->length = (int)name_length;
    } else if (is_one_of(start[*start == '.'], DIGITS)) {
        token->kind = TOKEN_NUMBER;
        return scan_number(token, err);
    } else if (*start != '\0') {
        token->kind = TOKEN_SYMBOL;
        token->length = symbol_length(start);
    }
    return STATUS_OK;
}

bool token_is(const struct expr_token *token, const char *spelling)
{
    return token->start[0] == spelling[0] &&
           strncmp(token->start, spelling, (size_t)token->length) == 0 &&
           spelling[token->length] == '\0';
}
