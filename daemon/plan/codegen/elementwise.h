/* A value that is computed where it is used: elementwise functions of views of memory. Every view
 * has the formula's own shape, so a transpose or slice of the whole is one of each view. */
#pragma once

#include "plan/codegen/builder.h"
#include "plan/ir/view.h"

enum { TERM_MAX_ARGS = 3 };

enum term_kind {
    TERM_LOAD,   /* The element of `region` that `layout` gives. */
    TERM_INDEX,  /* That element's index itself, as a u32. */
    TERM_NUMBER, /* The same everywhere. It goes in the params, not the code. */
    TERM_RESULT, /* In a sink: what the kernel has just computed. */
    TERM_CAST,
    TERM_CALL,
};

/* Shared between formulas, so never changed, but for `mark`. */
struct term {
    enum term_kind kind;
    enum dtype dtype;
    struct layout layout;
    struct plan_region region;
    struct node *writer;  /* Of a LOAD's memory, or NULL. Only emit.c looks at it. */
    uint64_t bits;        /* Of a NUMBER, as its dtype is stored. */
    uint32_t scalar;      /* A NUMBER's index in the plan's scalars. */
    const char *function; /* A CALL's, in lib/math.glsl. */
    unsigned code_size;   /* Of a CAST or CALL. */
    unsigned arg_count;
    struct term *args[TERM_MAX_ARGS];
    size_t mark;
};

struct elementwise {
    struct shape shape;
    struct term *root;
};

/* Each term once, after its arguments; args[i][a] is where term i's argument a stands. */
struct term_list {
    ARRAY(struct term *) terms;
    size_t (*args)[TERM_MAX_ARGS];
};

struct term *term_create(struct arena *arena, struct term term);
/* A TERM_NUMBER, with a new entry in the plan's scalars. */
struct term *term_number(struct builder *builder, enum dtype dtype, uint64_t bits);
struct term_list elementwise_terms(struct arena *arena, const struct elementwise *elementwise);

struct elementwise elementwise_of_view(struct arena *arena, const struct view *view);
/* False unless the formula only loads. */
bool elementwise_as_view(const struct elementwise *elementwise, struct view *out);

struct elementwise elementwise_reindex(struct arena *arena, const struct elementwise *elementwise,
                                       const struct reindex *reindex);
/* False if one of its views cannot take the new shape. */
bool elementwise_reshape(struct arena *arena, const struct elementwise *elementwise,
                         const struct shape *shape, struct elementwise *out);
/* With TERM_RESULT in place of each load of what `writer` writes. */
struct elementwise elementwise_take_result(struct arena *arena,
                                           const struct elementwise *elementwise,
                                           const struct node *writer);

/* The axis, of more than one element, along which most of its loads are nearest together in memory;
 * -1 if it has none. */
int elementwise_fast_axis(struct arena *arena, const struct elementwise *elementwise);

/* A rough time to work out every element once. */
uint64_t elementwise_cost_ns(struct arena *arena, const struct caps *caps,
                             const struct elementwise *elementwise);
