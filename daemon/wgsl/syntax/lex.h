/* Cuts WGSL into tokens. */
#pragma once

#include "wgsl/ir/value.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_NUMBER,
    TOKEN_SYMBOL,
    TOKEN_TEMPLATE_START, /* A < or > that is a bracket. */
    TOKEN_TEMPLATE_END,
};

struct token {
    enum token_kind kind;
    uint32_t at;
    struct name *name;   /* Its spelling. */
    struct value *value; /* NUMBER */
};

/* A NUL follows the source. The last token is TOKEN_END. */
const struct token *wgsl_lex(struct context *cx, const char *source, size_t size);

/* Reads the number that starts the text into a token that has its place, and returns its size. */
size_t wgsl_lex_number(struct context *cx, const char *text, struct token *token);
