/* What the words of an expression mean, and what to say of those that mean nothing. Private to the
 * expression parser. */
#pragma once

#include "proto/expr/scan.h"

/* What `pi` and its like stand for. For any other name the dtype is NONE. */
struct number word_constant(const char *name);

/* Makes a CALL, whose arguments are among `nodes`, a FUNCTION or a CAST if it is one. */
MUST_USE enum status word_resolve_call(struct expr_node *call, const struct expr_node *nodes,
                                       enum expr_syntax syntax, struct error *err);

/* Whether the token is one of Python's keywords that people try, and so cannot be a name. */
bool word_is_reserved(const struct expr_token *token);

/* The error for a token that stands where `expected` should. */
MUST_USE enum status word_unexpected(const struct expr_token *token, const char *expected,
                                     enum expr_syntax syntax, struct error *err);
