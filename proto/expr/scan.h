/* Splits an expression into tokens. Private to the expression parser. */
#pragma once

#include "proto/expr/constant.h"

enum expr_token_kind {
    TOKEN_END,
    TOKEN_NUMBER,
    TOKEN_NAME,
    TOKEN_SYMBOL, /* An operator, a bracket, or any other one character. */
};

struct expr_token {
    enum expr_token_kind kind;
    const char *start; /* Points into the expression. */
    int length;
    unsigned column;
    struct expr_constant value; /* NUMBER. */
};

/* Reads the token that follows *token, and replaces it. Begin with an empty one at `text`. */
MUST_USE enum status token_next(const char *text, struct expr_token *token, struct error *err);

bool token_is(const struct expr_token *token, const char *spelling);
