/* The lexer, which splits WGSL into tokens. */
#pragma once

#include "wgsl/ir/value.h"

enum wgsl_token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_NUMBER,
    TOKEN_SYMBOL,
    TOKEN_TEMPLATE_START, /* A < or > that is a bracket. */
    TOKEN_TEMPLATE_END,
};

struct wgsl_token {
    enum wgsl_token_kind kind;
    uint32_t at;
    struct symbol *name;       /* Its spelling. */
    struct const_value *value; /* NUMBER */
};

/* A NUL follows the source. The last token is TOKEN_END. */
const struct wgsl_token *wgsl_lex(struct context *cx, const char *source, size_t size);

/* Reads the number that starts the text into a token whose `at` is set, and returns its size. */
size_t wgsl_lex_number(struct context *cx, const char *text, struct wgsl_token *token);
