/* Resolves names, gives each expression its type and works out those that can be. */
#pragma once

#include "wgsl/ir/ast.h"
#include "wgsl/wgsl.h"

/* Checks every declaration. One that needs something unsupported is marked, and is no fault yet. */
void wgsl_check(struct context *cx, struct module *module, const struct wgsl_params *params);

/* The rest is for the checker's own files. */

struct checker {
    struct context *cx;
    const struct module *module;
    const struct wgsl_params *params;
    struct decl *global;  /* The one being checked. */
    unsigned unevaluated; /* How many && and || around this place are decided without it. */
    unsigned scope;
    decl_list locals;  /* Those in scope. */
    struct flow *flow; /* The innermost loop or switch. */
};

/* A loop or a switch that is being checked. */
struct flow {
    struct flow *outer;
    struct stmt *stmt;
    unsigned scope;          /* Of a loop's body. */
    uint32_t first_continue; /* If the loop is `continued`. */
    bool in_continuing;
};

/* check_scope.c */
void wgsl_declare(struct checker *c, struct decl *decl);
void wgsl_close_scope(struct checker *c);
/* Sets and returns the declaration that a name means, now checked; NULL if the user made none. */
struct decl *wgsl_resolve(struct checker *c, struct expr *e);
noreturn void wgsl_unknown(const struct checker *c, const struct expr *e, const char *what);

/* check_module.c. For a function, this covers only the signature. */
void wgsl_check_global(struct checker *c, struct decl *decl);

/* check_decl.c */
void wgsl_check_decl(struct checker *c, struct decl *decl);

/* check_entry.c */
void wgsl_check_stage(struct checker *c, struct decl *function);

/* check_type.c. The first gives NULL if the name is no type. */
struct type *wgsl_find_type(struct checker *c, struct expr *e);
struct type *wgsl_check_type(struct checker *c, struct expr *e);
/* Whether the name starts like vec3 or mat2x4, and what follows that; else NULL. */
const char *wgsl_parse_shape(const char *name, uint32_t *columns, uint32_t *rows);
struct type *wgsl_check_array(struct checker *c, uint32_t at, struct type *element, uint32_t count,
                              const struct expr *length);
/* The pointer to a type in an address space, with an access mode that may be NULL. */
struct type *wgsl_check_pointer(struct checker *c, uint32_t at, enum space space,
                                struct type *target, const struct expr *access);
enum space wgsl_check_space(const struct checker *c, const struct expr *e);

/* check_expr.c. The first leaves a reference unloaded, and takes a call that gives nothing. */
void wgsl_check_expr(struct checker *c, struct expr *e);
struct type *wgsl_check_value(struct checker *c, struct expr *e);
void wgsl_check_as(struct checker *c, struct expr *e, struct type *type);
void wgsl_check_operands(struct checker *c, struct expr *e);

/* check_access.c */
void wgsl_check_address(struct checker *c, struct expr *e);
void wgsl_check_dereference(struct checker *c, struct expr *e);
void wgsl_check_index(struct checker *c, struct expr *e);
void wgsl_check_member(struct checker *c, struct expr *e);

/* check_call.c */
void wgsl_check_call(struct checker *c, struct expr *e);

/* check_construct.c. The first is false, and does nothing, if the call names no type. */
bool wgsl_check_construct(struct checker *c, struct expr *e);
struct expr *wgsl_splat(struct checker *c, struct expr *scalar, uint32_t count);

/* check_builtin.c. These take operands that are checked. */
void wgsl_apply_builtin(struct checker *c, struct expr *e);
void wgsl_apply_operator(struct checker *c, struct expr *e);
/* Makes a call with one operand the conversion or the bitcast of it to a scalar. */
void wgsl_apply_cast(struct checker *c, struct expr *e, const char *cast, enum scalar to);

/* check_constant.c. These take expressions that are checked. */
void wgsl_convert(struct checker *c, struct expr *e, struct type *type);
struct type *wgsl_concretize(struct checker *c, struct expr *e);
/* Of the two, the one that the other converts to; else the first. */
struct type *wgsl_common_type(struct checker *c, struct type *a, struct type *b);
/* Takes the stage, effects and fault from the operands, and says if they all have values. */
bool wgsl_inherit(struct expr *e);
/* Reports that working `e` out went wrong, for values that were known at `stage`. */
void wgsl_spoil(struct checker *c, struct expr *e, enum stage stage, const char *message);
void wgsl_require_stage(const struct checker *c, const struct expr *e, enum stage stage,
                        const char *what);
struct value *wgsl_constant(const struct checker *c, const struct expr *e, const char *what);
/* These two check the expression first. The second takes an override too, and gives 1 for a count
 * that is not settled. */
uint32_t wgsl_check_number(struct checker *c, struct expr *e, const char *what, uint32_t least,
                           uint32_t most);
uint32_t wgsl_check_count(struct checker *c, struct expr *e, const char *what);

/* check_stmt.c */
void wgsl_check_body(struct checker *c, struct decl *function);

/* check_assign.c */
void wgsl_check_assignment(struct checker *c, struct stmt *s);
