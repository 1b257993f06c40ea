/* Python's arithmetic on the numbers written in an expression. Private to the expression parser. */
#pragma once

#include "proto/expr/expr.h"

__extension__ typedef __int128 wide_integer;

enum constant_kind { CONSTANT_BOOL, CONSTANT_INTEGER, CONSTANT_FLOAT };

/* Integers are wider here than in a tree, so that 2**64 - 1 comes out exact. */
struct expr_constant {
    enum constant_kind kind;
    wide_integer integer; /* BOOL and INTEGER. */
    double real;          /* FLOAT. */
};

/* Applies an operator to a, and to b if it takes two. Returns false for any other function, and
 * wherever Python would raise an error or give a complex number. */
bool constant_apply(enum function function, struct expr_constant a, struct expr_constant b,
                    struct expr_constant *out);

struct number constant_number(struct expr_constant constant);
