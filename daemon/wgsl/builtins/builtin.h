/* The overloads of WGSL's operators and built-in functions. builtins.def explains the notation. */
#pragma once

#include "wgsl/builtins/fold.h"
#include "wgsl/ir/ast.h"

struct builtin {
    const char *name;
    unsigned scalars; /* A bit for each enum scalar that S may be. */
    const char *parameters, *result;
    const char *glsl;

    /* At most one of these is set. It folds the call when all the arguments are known. */
    double (*real)(double);
    fold_each *each;
    fold_whole *whole;

    fold_guard *guard; /* Checks the last `guarded` arguments, if their values are known. */
    size_t guarded;
    bool constant;  /* Those arguments must be constant. */
    bool effects;   /* As in struct ast_expr. */
    bool any_float; /* A result that is not finite is no error, and is computed at run time. */
    bool orders_storage;
};

/* An overload, with the types that its row's letters stand for in one call. */
struct overload {
    const struct builtin *builtin;
    enum scalar scalar;
    struct type *parameters[MAX_ARGUMENTS];
    struct type *result;
};

/* Points each built-in's name at its overloads. */
void wgsl_declare_builtins(struct context *cx);

/* Chooses the overload for a call whose operands are checked, or fails. */
struct overload wgsl_choose_overload(struct context *cx, const struct ast_expr *call);
