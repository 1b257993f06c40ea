/* WGSL's types and their layout in memory. Types are interned, so they compare by address. */
#pragma once

#include "wgsl/ir/context.h"

/* In the order in which overloads are preferred. */
enum scalar {
    SCALAR_NONE,
    SCALAR_ABSTRACT_INT,
    SCALAR_I32,
    SCALAR_U32,
    SCALAR_ABSTRACT_FLOAT,
    SCALAR_F32,
    SCALAR_F16,
    SCALAR_BOOL,
    SCALAR_END
};

enum type_kind {
    TYPE_SCALAR,
    TYPE_VECTOR,
    TYPE_MATRIX,
    TYPE_ATOMIC,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_POINTER,
};

enum address_space {
    SPACE_FUNCTION,
    SPACE_PRIVATE,
    SPACE_WORKGROUP,
    SPACE_UNIFORM,
    SPACE_STORAGE,
    SPACE_IMMEDIATE,
};

/* The structs that built-in functions return. */
enum result_struct { RESULT_NONE, RESULT_FREXP, RESULT_MODF, RESULT_EXCHANGE };

struct member {
    const struct symbol *name;
    struct type *type;
    uint32_t align, size; /* The type's, unless an attribute raises them. */
    uint32_t offset;
    uint32_t padding; /* Explicit bytes before it, where std430 alone would misplace it. */
};

struct type {
    enum type_kind kind;
    const char *name;
    enum scalar scalar;   /* What it is made of; NONE for a pointer or a user's struct. */
    struct type *element; /* A matrix's is its column, and a pointer's is its target. */
    uint32_t count;       /* Of elements or members; 0 if the buffer's size decides. */

    const struct ast_expr *length; /* ARRAY: the count, if overrides decide it. */
    struct member *members;        /* STRUCT */
    const struct decl *decl;       /* STRUCT: a user's. */
    enum result_struct result;     /* STRUCT: a built-in one. */
    enum address_space space;      /* POINTER */
    bool writable;                 /* POINTER */

    uint32_t size, align;
    uint32_t std430_align;
    uint32_t tail_padding; /* As a member's padding, for the end of a struct. */
    uint32_t depth, parts; /* The depth and node count of the fully expanded type. */

    bool constructible; /* It has values, which can be loaded, stored and passed. */
    bool shareable;     /* It can be in a buffer. */
    bool unsized, has_atomic, has_f16, has_padding;

    /* Made when first needed. */
    struct const_value *zero;
    const char *glsl, *glsl_zero;
    const struct data_type *data;
};

static inline bool is_float(enum scalar scalar)
{
    return scalar >= SCALAR_ABSTRACT_FLOAT && scalar <= SCALAR_F16;
}

static inline bool is_integer(enum scalar scalar)
{
    return scalar >= SCALAR_ABSTRACT_INT && scalar <= SCALAR_U32;
}

static inline bool is_abstract(enum scalar scalar)
{
    return scalar == SCALAR_ABSTRACT_INT || scalar == SCALAR_ABSTRACT_FLOAT;
}

/* A scalar, a vector or a matrix. These have rows and columns. */
static inline bool is_numeric(const struct type *type)
{
    return type->kind <= TYPE_MATRIX;
}

static inline uint32_t columns_of(const struct type *type)
{
    return type->kind == TYPE_MATRIX ? type->count : 1;
}

static inline uint32_t rows_of(const struct type *type)
{
    return type->kind == TYPE_MATRIX ? type->element->count : type->count;
}

static inline struct type *part_type(const struct type *type, size_t index)
{
    return type->kind == TYPE_STRUCT ? type->members[index].type : type->element;
}

struct type *wgsl_scalar_type(struct context *cx, enum scalar scalar);
/* A vector if there is one column, and a scalar if there is one row too. */
struct type *wgsl_numeric_type(struct context *cx, enum scalar scalar, uint32_t columns,
                               uint32_t rows);
struct type *wgsl_atomic_type(struct context *cx, struct type *element);
struct type *wgsl_pointer_type(struct context *cx, enum address_space space, struct type *target,
                               bool writable);
struct type *wgsl_result_type(struct context *cx, enum result_struct result, struct type *of);
/* These two fail at `at` if the type is over a limit. */
struct type *wgsl_array_type(struct context *cx, uint32_t at, struct type *element, uint32_t count,
                             const struct ast_expr *length);
struct type *wgsl_struct_type(struct context *cx, uint32_t at, const char *name,
                              struct member *members, uint32_t count);

uint32_t wgsl_stride(const struct type *element);
const char *wgsl_space_name(enum address_space space);

/* Whether `from` converts to `to` implicitly. */
bool wgsl_scalar_converts(enum scalar from, enum scalar to);
bool wgsl_type_converts(struct context *cx, struct type *from, const struct type *to);
/* Returns the type with i32 and f32 in place of abstract numbers. */
struct type *wgsl_concrete_type(struct context *cx, struct type *type);
