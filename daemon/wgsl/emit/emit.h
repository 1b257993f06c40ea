/* The emitter writes a checked entry point as GLSL. It generates every name and prints every number
 * afresh, so none of the user's text reaches the GLSL compiler. */
#pragma once

#include "wgsl/check/entry_point.h"

const char *wgsl_emit(struct context *cx, const struct entry_point *entry);

/* The rest is for the emitter's own files. */

typedef ARRAY(const char *) line_list;

/* The access path of a pointer or a reference: a variable, then members and indices. GLSL has no
 * pointers, so they exist only here, and a function is instantiated for each path that it is
 * given. */
struct place {
    const struct place *parent; /* NULL for the variable. */
    const char *text;           /* The variable, a member with its dot, or an index. */
    bool is_index;
    bool pinned; /* The index is constant or a copy, so later statements cannot change it. */
};

/* A function, instantiated for one set of paths for its pointer parameters. */
struct function_instance {
    struct decl *function;
    const char *name, *signature;
    const struct place **places; /* For each parameter that is a pointer. */
};

struct wgsl_emitter {
    struct context *cx;
    line_list head; /* Types, constants, variables and prototypes, each before its first use. */
    line_list code;
    ARRAY(struct function_instance *) instances;
    size_t bytes, statements;
    unsigned names;
};

/* line.c */
void wgsl_add_line(struct wgsl_emitter *em, line_list *list, const char *line);
#define HEAD(em, ...) wgsl_add_line(em, &(em)->head, wgsl_format((em)->cx, __VA_ARGS__))
#define CODE(em, ...) wgsl_add_line(em, &(em)->code, wgsl_format((em)->cx, __VA_ARGS__))
const char *wgsl_fresh_name(struct wgsl_emitter *em, char prefix);
/* Declares and initialises a variable, and returns its name. One that escapes is made a global. */
const char *wgsl_emit_variable(struct wgsl_emitter *em, struct type *type, const char *value,
                               bool escapes);

/* type.c */
const char *wgsl_emit_type(struct wgsl_emitter *em, struct type *type);
/* A struct's members, in braces. Member n is called mn. */
const char *wgsl_emit_members(struct wgsl_emitter *em, const struct type *type);
/* The type of the padding before a struct's member, or after the last; NULL if there is none. */
struct type *wgsl_padding_type(struct wgsl_emitter *em, const struct type *type, size_t member);

/* value.c */
const char *wgsl_emit_value(struct wgsl_emitter *em, struct const_value *value);
const char *wgsl_emit_constructor(struct wgsl_emitter *em, struct type *type,
                                  const char *const *parts, size_t count);

/* place.c */
const struct place *wgsl_step(struct wgsl_emitter *em, struct place step);
const struct place *wgsl_emit_place(struct wgsl_emitter *em, const struct ast_expr *e);
/* The same place, with its indices copied if they could change or go out of scope. */
const struct place *wgsl_pin(struct wgsl_emitter *em, const struct place *place, bool escapes);
const char *wgsl_place_text(struct wgsl_emitter *em, const struct place *place);
void wgsl_emit_store(struct wgsl_emitter *em, const struct ast_expr *target,
                     const struct ast_expr *value);

/* expr.c. Side effects are written as statements, in WGSL's order. The returned text has none, but
 * may read memory, so it must be used before anything else is emitted. */
const char *wgsl_emit_expr(struct wgsl_emitter *em, const struct ast_expr *e);
/* Whether the expression's GLSL has the same value wherever it is put. */
bool wgsl_is_stable(const struct ast_expr *e);
struct operand_texts {
    const char **texts;
    const struct place **places; /* For each operand that is a pointer. */
};
/* Each operand that has a bit in `repeated` gets a text that is cheap to repeat. */
struct operand_texts wgsl_emit_operands(struct wgsl_emitter *em, const struct ast_expr *e,
                                        unsigned repeated);

/* builtin.c */
const char *wgsl_emit_builtin(struct wgsl_emitter *em, const struct ast_expr *e);

/* function.c */
const char *wgsl_emit_call(struct wgsl_emitter *em, struct decl *function,
                           struct operand_texts arguments);
void wgsl_emit_instance(struct wgsl_emitter *em, const struct function_instance *instance);

/* stmt.c. Writes a block's statements, without its braces. */
void wgsl_emit_children(struct wgsl_emitter *em, const struct stmt *block);
