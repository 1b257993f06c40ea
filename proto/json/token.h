/* The JSON tokenizer. Besides RFC 8259 it takes NaN, Infinity and -Infinity, as Python writes them.
 * It leaves it to jansson to decode strings and to check that they are UTF-8. */
#pragma once

#include "proto/tensor/numeral.h"

/* Those up to JSON_TOKEN_OBJECT start a value. */
enum json_token_kind {
    JSON_TOKEN_INTEGER, /* A number with no point or exponent, other than -0. */
    JSON_TOKEN_REAL,
    JSON_TOKEN_NON_FINITE,
    JSON_TOKEN_BOOLEAN,
    JSON_TOKEN_NULL,
    JSON_TOKEN_STRING,
    JSON_TOKEN_ARRAY,
    JSON_TOKEN_OBJECT,
    JSON_TOKEN_ARRAY_END,
    JSON_TOKEN_OBJECT_END,
    JSON_TOKEN_COMMA,
    JSON_TOKEN_COLON,
    JSON_TOKEN_END, /* Of the text. */
    JSON_TOKEN_INVALID,
};

/* The current token of a text. Start with `end` at the text's start, and `limit` at its end. */
struct json_token {
    enum json_token_kind kind;
    const char *start, *end;
    const char *limit;

    const char *fault; /* INVALID: what is wrong. The token ends where that was seen. */
    bool is_plain;     /* STRING: it is ASCII, with no escapes. */

    /* INTEGER and REAL, for json_token_numeral. */
    bool overflows; /* `digits` could not hold them all. */
    uint64_t digits;
    int64_t exponent;
    const char *digits_end;
};

/* Moves on to the next token, and returns its kind. */
enum json_token_kind json_token_next(struct json_token *token);

/* Moves past a comma and returns true, if one comes next. Otherwise the next token becomes the
 * current one. */
static inline bool json_token_skip_comma(struct json_token *token)
{
    if (token->end < token->limit && *token->end == ',') {
        token->end++;
        return true;
    }
    return json_token_next(token) == JSON_TOKEN_COMMA;
}

/* The value of an INTEGER, REAL or NON_FINITE token. */
struct numeral json_token_numeral(const struct json_token *token);

/* Fails with STATUS_BAD_REQUEST, quoting the token and giving the line and column of its end in the
 * text that starts at `text`. An INVALID token gives its own reason. */
MUST_USE enum status json_token_refuse(const struct json_token *token, const char *text,
                                       const char *reason, struct error *err);
