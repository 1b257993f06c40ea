/* Writes a checked entry point out as GLSL. Every name in it is made up, and every number is
 * printed anew, so none of the user's text gets there. */
#pragma once

#include "wgsl/check/entry_point.h"

const char *wgsl_emit(struct context *cx, const struct entry *entry);

/* The rest is for the emitter's own files. */

typedef ARRAY(const char *) line_list;

/* What a pointer or a reference leads to: a variable, and then steps into it. GLSL has no pointers,
 * so they exist only here, and a function is written once for each path that it is given. */
struct place {
    const struct place *parent; /* NULL for the variable. */
    const char *text;           /* The variable, a member with its dot, or an index. */
    bool is_index;
    bool pinned; /* The index stays the same, whatever runs. */
};

/* A function, for one choice of the paths that its pointers take. */
struct instance {
    struct decl *function;
    const char *name, *signature;
    const struct place **places; /* For each parameter that is a pointer. */
};

struct emitter {
    struct context *cx;
    line_list head; /* Types, constants, variables and prototypes, each before its first use. */
    line_list code;
    ARRAY(struct instance *) instances;
    size_t bytes, statements;
    unsigned names;
};

/* emit_line.c */
void wgsl_add_line(struct emitter *em, line_list *list, const char *line);
#define HEAD(em, ...) wgsl_add_line(em, &(em)->head, wgsl_format((em)->cx, __VA_ARGS__))
#define CODE(em, ...) wgsl_add_line(em, &(em)->code, wgsl_format((em)->cx, __VA_ARGS__))
const char *wgsl_fresh_name(struct emitter *em, char prefix);
/* Declares a variable with a value and gives its name. One that escapes is a global. */
const char *wgsl_emit_variable(struct emitter *em, struct type *type, const char *value,
                               bool escapes);

/* emit_type.c */
const char *wgsl_emit_type(struct emitter *em, struct type *type);
/* A struct's members, in braces. Member n is called mn. */
const char *wgsl_emit_members(struct emitter *em, const struct type *type);
/* The filler that goes before a struct's member, or after the last; NULL if none does. */
struct type *wgsl_filler(struct emitter *em, const struct type *type, size_t member);

/* emit_value.c */
const char *wgsl_emit_value(struct emitter *em, struct value *value);
const char *wgsl_emit_constructor(struct emitter *em, struct type *type, const char *const *parts,
                                  size_t count);

/* emit_place.c */
const struct place *wgsl_step(struct emitter *em, struct place step);
const struct place *wgsl_emit_place(struct emitter *em, const struct expr *e);
/* The same place, with its indices copied if they could change or go out of scope. */
const struct place *wgsl_pin(struct emitter *em, const struct place *place, bool escapes);
const char *wgsl_place_text(struct emitter *em, const struct place *place);
void wgsl_emit_store(struct emitter *em, const struct expr *target, const struct expr *value);

/* emit_expr.c. Whatever has an effect is written as statements, in WGSL's order. The text that is
 * returned has none, but may read memory, so it must be used before anything else is emitted. */
const char *wgsl_emit_expr(struct emitter *em, const struct expr *e);
/* Whether its text means the same wherever it is put. */
bool wgsl_is_stable(const struct expr *e);
struct operands {
    const char **texts;
    const struct place **places; /* For each that is a pointer. */
};
/* Each operand that has a bit in `repeated` gets a text that is cheap to repeat. */
struct operands wgsl_emit_operands(struct emitter *em, const struct expr *e, unsigned repeated);

/* emit_builtin.c */
const char *wgsl_emit_builtin(struct emitter *em, const struct expr *e);

/* emit_function.c */
const char *wgsl_emit_call(struct emitter *em, struct decl *function, struct operands arguments);
void wgsl_emit_instance(struct emitter *em, const struct instance *instance);

/* emit_stmt.c. A block's statements, without its braces. */
void wgsl_emit_children(struct emitter *em, const struct stmt *block);
