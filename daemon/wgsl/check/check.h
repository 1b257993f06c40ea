/* The checker resolves names, gives each expression its type and folds constants. */
#pragma once

#include "wgsl/ir/ast.h"
#include "wgsl/ir/translation.h"

/* Checks every declaration. One that needs an unsupported feature is only marked, since that is an
 * error only if the entry point reaches it. */
void wgsl_check(struct context *cx, struct ast_module *module, const struct wgsl_params *params);

/* The rest is for the checker's own files. */

struct wgsl_checker {
    struct context *cx;
    const struct ast_module *module;
    const struct wgsl_params *params;
    struct decl *global;  /* The one being checked. */
    unsigned unevaluated; /* How many enclosing && and || short-circuit past this expression. */
    unsigned scope;
    decl_list locals;       /* Those in scope. */
    struct breakable *flow; /* The innermost loop or switch. */
};

/* A loop or a switch that is being checked. */
struct breakable {
    struct breakable *outer;
    struct stmt *stmt;
    unsigned scope;          /* The scope of a loop's body. */
    uint32_t first_continue; /* The position of the first `continue`, if there is one. */
    bool in_continuing;
};

/* scope.c */
void wgsl_declare(struct wgsl_checker *c, struct decl *decl);
void wgsl_close_scope(struct wgsl_checker *c);
/* Resolves a name to the user's declaration, which it checks, and sets e->decl. NULL if none. */
struct decl *wgsl_resolve(struct wgsl_checker *c, struct ast_expr *e);
noreturn void wgsl_unknown(const struct wgsl_checker *c, const struct ast_expr *e,
                           const char *what);

/* module.c. For a function, this checks only the signature. */
void wgsl_check_global(struct wgsl_checker *c, struct decl *decl);

/* decl.c */
void wgsl_check_decl(struct wgsl_checker *c, struct decl *decl);

/* entry_signature.c */
void wgsl_check_stage(struct wgsl_checker *c, struct decl *function);

/* type.c. wgsl_find_type returns NULL if the name is not a type. */
struct type *wgsl_find_type(struct wgsl_checker *c, struct ast_expr *e);
struct type *wgsl_check_type(struct wgsl_checker *c, struct ast_expr *e);
/* If the name starts like vec3 or mat2x4, returns the rest of it. Otherwise returns NULL. */
const char *wgsl_parse_shape(const char *name, uint32_t *columns, uint32_t *rows);
struct type *wgsl_check_array(struct wgsl_checker *c, uint32_t at, struct type *element,
                              uint32_t count, const struct ast_expr *length);
/* The pointer to a type in an address space, with an access mode that may be NULL. */
struct type *wgsl_check_pointer(struct wgsl_checker *c, uint32_t at, enum address_space space,
                                struct type *target, const struct ast_expr *access);
enum address_space wgsl_check_space(const struct wgsl_checker *c, const struct ast_expr *e);

/* expr.c. Only wgsl_check_expr accepts an unloaded reference, or a call that returns nothing. */
void wgsl_check_expr(struct wgsl_checker *c, struct ast_expr *e);
struct type *wgsl_check_value(struct wgsl_checker *c, struct ast_expr *e);
void wgsl_check_as(struct wgsl_checker *c, struct ast_expr *e, struct type *type);
void wgsl_check_operands(struct wgsl_checker *c, struct ast_expr *e);

/* access.c */
void wgsl_check_address(struct wgsl_checker *c, struct ast_expr *e);
void wgsl_check_dereference(struct wgsl_checker *c, struct ast_expr *e);
void wgsl_check_index(struct wgsl_checker *c, struct ast_expr *e);
void wgsl_check_member(struct wgsl_checker *c, struct ast_expr *e);

/* call.c */
void wgsl_check_call(struct wgsl_checker *c, struct ast_expr *e);

/* construct.c. wgsl_check_construct returns false, and does nothing, if the callee is not a
 * type. */
bool wgsl_check_construct(struct wgsl_checker *c, struct ast_expr *e);
struct ast_expr *wgsl_splat(struct wgsl_checker *c, struct ast_expr *scalar, uint32_t count);

/* builtin.c. The operands must have been checked. */
void wgsl_apply_builtin(struct wgsl_checker *c, struct ast_expr *e);
void wgsl_apply_operator(struct wgsl_checker *c, struct ast_expr *e);
/* Turns a call with one operand into a cast. `cast` is "conversion" or "bitcast". */
void wgsl_apply_cast(struct wgsl_checker *c, struct ast_expr *e, const char *cast, enum scalar to);

/* constant.c. The expressions must have been checked. */
void wgsl_convert(struct wgsl_checker *c, struct ast_expr *e, struct type *type);
struct type *wgsl_concretize(struct wgsl_checker *c, struct ast_expr *e);
/* Returns `b` if `a` converts to it, and otherwise `a`. */
struct type *wgsl_common_type(struct wgsl_checker *c, struct type *a, struct type *b);
/* Takes the stage, effects and fault from the operands. Returns whether they all have values. */
bool wgsl_inherit(struct ast_expr *e);
/* Marks `e` as failing to fold, from values known at `stage`. For constants it fails at once. */
void wgsl_mark_error(struct wgsl_checker *c, struct ast_expr *e, enum stage stage,
                     const char *message);
void wgsl_require_stage(const struct wgsl_checker *c, const struct ast_expr *e, enum stage stage,
                        const char *what);
struct const_value *wgsl_constant(const struct wgsl_checker *c, const struct ast_expr *e,
                                  const char *what);
/* These two check the expression first. wgsl_check_count also accepts an override, and returns 1 if
 * that has no value yet. */
uint32_t wgsl_check_number(struct wgsl_checker *c, struct ast_expr *e, const char *what,
                           uint32_t least, uint32_t most);
uint32_t wgsl_check_count(struct wgsl_checker *c, struct ast_expr *e, const char *what);

/* stmt.c */
void wgsl_check_body(struct wgsl_checker *c, struct decl *function);

/* assign.c */
void wgsl_check_assignment(struct wgsl_checker *c, struct stmt *s);
