/* Cuts JSON into tokens. Digits and strings are scanned eight bytes at a time. */
#include "proto/json/token.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "proto/text/text.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

enum { WORD_BYTES = 8, QUOTED_BYTES = 20 };

/* Any greater exponent means the same, since no text has as many digits. */
#define MAX_EXPONENT (INT64_C(1) << 50)

/* The first byte is the lowest, and those past the limit are 0. */
static uint64_t load_word(const char *at, const char *limit)
{
    uint64_t word = 0;
    if (limit - at >= WORD_BYTES)
        memcpy(&word, at, WORD_BYTES);
    else
        for (unsigned i = 0; at + i < limit; i++)
            word |= (uint64_t)(unsigned char)at[i] << 8 * i;
    return word;
}

/* How many bytes come before the first whose top bit is set. */
static unsigned count_unmarked(uint64_t marks)
{
    marks &= EACH_BYTE(0x80);
    return marks ? (unsigned)__builtin_ctzll(marks) / 8 : WORD_BYTES;
}

static char peek(const struct json_token *token, const char *at)
{
    return (char)(at < token->limit ? *at : '\0');
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static enum json_token_kind finish(struct json_token *token, const char *end,
                                   enum json_token_kind kind)
{
    token->end = end;
    return token->kind = kind;
}

static enum json_token_kind fail(struct json_token *token, const char *end, const char *fault)
{
    token->fault = fault;
    return finish(token, end, JSON_TOKEN_INVALID);
}

/* The bytes are digits' values, the most significant first. Neighbours are joined three times. */
static uint64_t join_digits(uint64_t word)
{
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (word * 10000 + (word >> 32)) & UINT64_C(0xffffffff);
}

struct digit_run {
    uint64_t value;
    bool overflows;
};

/* Appends a run of digits, and returns its end. */
static inline const char *take_digits(struct digit_run *digits, const char *at, const char *limit)
{
    static const uint64_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    for (;; at += WORD_BYTES) {
        uint64_t values = load_word(at, limit) ^ EACH_BYTE('0');
        unsigned count = count_unmarked(values | (values + EACH_BYTE(0x80 - 10)));
        unsigned half_shift = 4 * (WORD_BYTES - count); /* In halves, since it may be 64. */
        uint64_t scaled, part = join_digits(values << half_shift << half_shift);
        digits->overflows |= __builtin_mul_overflow(digits->value, tens[count], &scaled);
        digits->overflows |= __builtin_add_overflow(scaled, part, &digits->value);
        if (count < WORD_BYTES)
            return at + count;
    }
}

static enum json_token_kind scan_exponent(struct json_token *token, const char *at)
{
    bool negative = peek(token, at) == '-';
    at += negative || peek(token, at) == '+';
    if (!is_digit(peek(token, at)))
        return fail(token, at, "invalid token");
    int64_t exponent = 0;
    for (; is_digit(peek(token, at)); at++)
        if (exponent < MAX_EXPONENT)
            exponent = exponent * 10 + (*at - '0');
    token->exponent += negative ? -exponent : exponent;
    return finish(token, at, JSON_TOKEN_REAL);
}

/* `first` is its first digit. */
static enum json_token_kind scan_number(struct json_token *token, const char *first)
{
    struct digit_run digits = {.value = (uint64_t)(*first - '0')};
    token->exponent = 0;
    const char *at = first + 1;
    if (is_digit(peek(token, at))) {
        if (*first == '0')
            return fail(token, at, "invalid token");
        at = take_digits(&digits, at, token->limit);
    }
    if (peek(token, at) == '.') {
        const char *fraction = at + 1;
        at = take_digits(&digits, fraction, token->limit);
        if (at == fraction)
            return fail(token, at, "invalid token");
        token->exponent = fraction - at;
    }
    token->digits = digits.value;
    token->overflows = digits.overflows;
    token->digits_end = at;
    if ((peek(token, at) | 0x20) == 'e')
        return scan_exponent(token, at + 1);
    bool is_real = token->exponent != 0 || (*first == '0' && first > token->start);
    return finish(token, at, is_real ? JSON_TOKEN_REAL : JSON_TOKEN_INTEGER);
}

static bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/* `first` follows the token's minus sign, if it has one. */
static enum json_token_kind scan_word(struct json_token *token, const char *first)
{
    static const struct {
        const char *text;
        enum json_token_kind kind;
    } words[] = {
        {"true", JSON_TOKEN_BOOLEAN},        {"false", JSON_TOKEN_BOOLEAN},
        {"null", JSON_TOKEN_NULL},           {"NaN", JSON_TOKEN_NON_FINITE},
        {"Infinity", JSON_TOKEN_NON_FINITE}, {"-Infinity", JSON_TOKEN_NON_FINITE},
        {"nan", JSON_TOKEN_INVALID},         {"-nan", JSON_TOKEN_INVALID},
        {"inf", JSON_TOKEN_INVALID},         {"-inf", JSON_TOKEN_INVALID},
    };
    const char *end = first;
    while (is_letter(peek(token, end)))
        end++;
    size_t length = (size_t)(end - token->start);
    token->fault = "write NaN, Infinity or -Infinity for the word";
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i].text) == length && memcmp(words[i].text, token->start, length) == 0)
            return finish(token, end, words[i].kind);
    return fail(token, end + (length == 0), "invalid token");
}

/* The first quote, backslash or control character, or the limit. */
static const char *skip_ordinary(struct json_token *token, const char *at)
{
    for (unsigned count = WORD_BYTES; count == WORD_BYTES; at += count) {
        uint64_t word = load_word(at, token->limit);
        uint64_t borrows = (word - EACH_BYTE(' ')) | ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
                           ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1));
        count = count_unmarked(borrows & ~word);
        token->is_plain &= count_unmarked(word) >= count;
    }
    return at;
}

static enum json_token_kind scan_string(struct json_token *token)
{
    token->is_plain = true;
    const char *at = skip_ordinary(token, token->start + 1);
    for (; peek(token, at) == '\\'; at = skip_ordinary(token, at)) {
        token->is_plain = false;
        char letter = peek(token, ++at);
        bool valid = letter && strchr("\"\\/bfnrtu", letter);
        for (int i = 0; valid && letter == 'u' && i < 4; i++)
            valid = isxdigit((unsigned char)peek(token, ++at));
        at += at < token->limit;
        if (!valid)
            return fail(token, at, "invalid escape");
    }
    if (at == token->limit)
        return fail(token, at, "premature end of input");
    if (*at != '"')
        return fail(token, at, *at == '\n' ? "unexpected newline" : "control character");
    return finish(token, at + 1, JSON_TOKEN_STRING);
}

static bool is_space(char c)
{
    return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
}

enum json_token_kind json_token_next(struct json_token *token)
{
    const char *at = token->end;
    while (at < token->limit && is_space(*at))
        at++;
    token->start = at;
    if (at == token->limit)
        return finish(token, at, JSON_TOKEN_END);
    const char *after_sign = at + (*at == '-');
    if (is_digit(peek(token, after_sign)))
        return scan_number(token, after_sign);
    switch (*at) {
    case '"':
        return scan_string(token);
    case '[':
        return finish(token, at + 1, JSON_TOKEN_ARRAY);
    case ']':
        return finish(token, at + 1, JSON_TOKEN_ARRAY_END);
    case '{':
        return finish(token, at + 1, JSON_TOKEN_OBJECT);
    case '}':
        return finish(token, at + 1, JSON_TOKEN_OBJECT_END);
    case ',':
        return finish(token, at + 1, JSON_TOKEN_COMMA);
    case ':':
        return finish(token, at + 1, JSON_TOKEN_COLON);
    case '/':
    case '#':
        return fail(token, at + 1, "JSON has no comments; remove the one");
    default:
        return scan_word(token, after_sign);
    }
}

struct numeral json_token_numeral(const struct json_token *token)
{
    bool negative = *token->start == '-';
    const char *first = token->start + negative;
    if (token->kind == JSON_TOKEN_NON_FINITE)
        return (struct numeral){.nearest = *first == 'N' ? NAN : negative ? -INFINITY : INFINITY};
    if (token->overflows)
        return numeral_from_digits(negative, first, (size_t)(token->digits_end - first),
                                   token->exponent);
    return numeral_from_decimal(negative, token->digits, token->exponent);
}

static enum status refuse_at(const char *text, const char *end, const char *words,
                             struct error *err)
{
    size_t line = 1, column = 0;
    for (const char *at = text; at < end; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 0 : column + ((*at & 0xc0) != 0x80); /* In characters. */
    }
    return error_set(err, STATUS_BAD_REQUEST, "invalid JSON at line %zu, column %zu: %s", line,
                     column, words);
}

enum status json_token_refuse(const struct json_token *token, const char *text, const char *reason,
                              struct error *err)
{
    const char *nul = memchr(text, '\0', (size_t)(token->limit - text));
    if (nul)
        return refuse_at(text, nul + 1,
                         "a NUL byte, as in binary data or UTF-16; send text in UTF-8", err);
    if (token->kind == JSON_TOKEN_INVALID)
        reason = token->fault;
    ptrdiff_t length = token->end - token->start;
    struct phrase words = length == 0 ? phrase("%s near end of file", reason)
                          : length > QUOTED_BYTES
                              ? phrase("%s", reason)
                              : phrase("%s near '%.*s'", reason, (int)length, token->start);
    return refuse_at(text, token->end, words.chars, err);
}
