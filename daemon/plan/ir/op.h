/* A job as its author wrote it: typed, but not yet checked against anything. */
#pragma once

#include "proto/expr/expr.h"

enum op_kind {
#define OP(name, text) OP_##name,
#define FIELD(op, member, type, need)
#include "proto/tables/ops.def"
#undef FIELD
#undef OP
};

enum operand_kind {
    OPERAND_NAME,
    OPERAND_TENSOR,
    /* A number or nested array, which takes its dtype from what is beside it. Until then it is
     * held exactly, as bool, i64, u64 (only if i64 cannot hold it) or f64. */
    OPERAND_BARE,
};

struct operand {
    enum operand_kind kind;
    const char *name;
    struct tensor tensor;
};

struct integers {
    const int64_t *items;
    size_t count;
};

struct operands {
    const struct operand *items;
    size_t count;
};

/* An expression's own names for its operands. */
struct inputs {
    const char *const *keys;
    struct operands operands;
};

/* As Python's start:stop:step, with NULL for what is left out. */
struct slice_bounds {
    const int64_t *start, *stop, *step;
};

struct slices {
    const struct slice_bounds *items;
    size_t count;
};

/* Values for a block in a user's kernel, or for a part of one. */
struct fields {
    enum { FIELDS_NUMBERS, FIELDS_LIST, FIELDS_OBJECT } kind;
    struct tensor numbers;   /* Exact, and of any shape. */
    const char *const *keys; /* Of an object's items. */
    const struct fields *items;
    size_t count;
};

/* For one binding of a user's kernel. It has one of the three, or none for null; but {"data":...}
 * is both an operand and fields, until the binding decides. */
struct argument {
    const char *key;
    const struct operand *operand;
    const struct fields *fields;
    const char *out; /* Zeros, of this dtype and shape. */
    enum dtype dtype;
    const struct integers *shape;
};

struct arguments {
    const struct argument *items;
    size_t count;
    bool by_name;
};

struct ops {
    const struct op *items;
    size_t count;
};

/* The members are the fields of proto/tables/ops.def; zero means that one was not given. */
struct op {
    enum op_kind kind;
    enum dtype dtype; /* DTYPE */
    const char *out;

    /* OPERAND */
    const struct operand *a, *b, *c, *alpha, *beta, *x, *weight, *bias, *index, *updates, *value;
    const struct operands *xs;                             /* OPERANDS */
    const struct inputs *inputs;                           /* INPUTS */
    const struct integers *axis, *axes, *shape, *offset;   /* INTEGERS: one, or an array of them */
    const int64_t *ddof, *k, *max, *workgroup;             /* INTEGER */
    const struct number *eps, *start, *stop, *step, *seed; /* NUMBER */
    const struct slices *slices;                           /* SLICES */
    const struct ops *ops;                                 /* OPS */
    const struct integers *threads, *groups;               /* INTEGERS */
    const struct arguments *bindings;                      /* ARGUMENTS */
    const struct fields *push, *constants;                 /* FIELDS */
    const char *indices, *until;                           /* NAME: of a buffer or a temporary */
    /* WORD: any string; the planner knows which are valid */
    const char *expr, *fn, *dist, *precision, *kernel, *source, *language, *entry;
    const bool *largest;                             /* CHOICE: a flag whose default is not false */
    bool transpose_a, transpose_b, repack, keepdims; /* FLAG */
};

/* The precision of the values that pass from one op to the next. */
enum intermediates {
    INTERMEDIATES_ROUNDED,   /* Each result has its op's dtype. */
    INTERMEDIATES_UNROUNDED, /* An f32 temporary that was worked out in f64 stays f64. */
    INTERMEDIATES_F64,       /* Arithmetic on floats is done in f64, and gives f64. */
};

struct program {
    struct ops ops; /* At least one. */
    /* Names to send back, besides the result of a last op with no out. */
    const char *const *returns;
    size_t return_count;
    bool unfused; /* Every op's result goes to memory. */
    enum intermediates intermediates;
};
