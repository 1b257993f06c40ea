/* A job's ops as their author wrote them: typed, but not yet checked against any buffer. */
#pragma once

#include "proto/expr/expr.h"

enum operand_kind {
    OPERAND_NAME,
    OPERAND_TENSOR,
    /* A number or nested array, which takes its dtype from the operands beside it. Until then it
     * is held exactly, as bool, i64, u64 (only if i64 cannot hold it) or f64. */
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
    /* NULL, or for each item NULL or the word that was written in its place. Among extents that is
     * a symbol, and among positions the name of a value. */
    const char *const *words;
};

/* A number, unless it has the name of a value. */
struct seed {
    uint64_t number;
    const char *name;
};

struct operands {
    const struct operand *items;
    size_t count;
};

/* Operands, with the names that an expression uses for them. */
struct inputs {
    const char *const *keys;
    struct operands operands;
};

/* As Python's start:stop:step, with NULL for what is left out; or else a window. */
struct slice_bounds {
    const int64_t *start, *stop, *step;
    const struct integers *position, *size; /* A window has both, each with one item. */
};

struct slices {
    const struct slice_bounds *items;
    size_t count;
};

/* Values for a block in a user's kernel, or for a part of one. */
struct fields {
    enum { FIELDS_NUMBERS, FIELDS_LIST, FIELDS_OBJECT } kind;
    struct tensor numbers;   /* Exact, and of any shape. */
    const char *const *keys; /* The keys of an object's items. */
    const struct fields *items;
    size_t count;
};

/* What a `run` op gives for one binding of its kernel. One of `operand`, `fields` and `out` is set,
 * or none for null. {"data":...} sets the first two, since only the binding can say which it is. */
struct argument {
    const char *key;
    const struct operand *operand;
    const struct fields *fields;
    const char *out; /* Names a new array of zeros, with this dtype and shape. */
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

#define X(type, held, library, manual) typedef held type##_field;
#include "proto/tables/field_types.def"
#undef X

/* Each WORDS row of ops.def gives an enum, such as enum matmul_precision, with the text of each
 * constant and a parser. The parser takes NULL for the first word. */
#define WORDS(type, noun, rows)                                                                    \
    typedef enum type { rows } type##_field; /* NOLINT(bugprone-macro-parentheses) */              \
    extern const char *const type##_names[];                                                       \
    MUST_USE enum status type##_parse(const char *word, type##_field *out, struct error *err);
#define WORD(CONSTANT, text) CONSTANT,
#include "proto/tables/ops.def"

/* Each op has a struct with a member for each field, such as struct top_k_op. It is the JSON reader
 * that fills in defaults, so code that builds an op by hand must set those that are not zero. */
#define OP(KIND, name, description, rows)                                                          \
    struct name##_op {                                                                             \
        rows                                                                                       \
    };
#define FIELD(key, type) type##_field key;
#define OUT(use)
#include "proto/tables/ops.def"

enum op_kind {
#define OP(KIND, name, description, rows) OP_##KIND,
#include "proto/tables/ops.def"
};

struct op {
    enum op_kind kind;
    const char *out; /* NULL if it was left out. */
    union {
#define OP(KIND, name, description, rows) struct name##_op name;
#include "proto/tables/ops.def"
    };
};

/* The names that an op gives to its results. */
struct op_results {
    const char *first;        /* `out`, or else "_". NULL if the op has no result. */
    const char *second;       /* NULL unless a second result is asked for. */
    const char *second_field; /* The field that names the second, such as "indices". */
};

struct op_results op_results(const struct op *op);

/* The precision of the values that pass from one op to the next. */
enum intermediates {
    INTERMEDIATES_ROUNDED,   /* Each result has its op's dtype. */
    INTERMEDIATES_UNROUNDED, /* An f32 temporary that was worked out in f64 stays f64. */
    INTERMEDIATES_F64,       /* Arithmetic on floats is done in f64, and gives f64. */
};

/* What a call gives for one parameter: a buffer, or elements of the parameter's dtype. */
struct call_arg {
    const char *buffer;
    struct tensor tensor; /* If `buffer` is NULL. The planner reads only its type. */
    bool borrowed;        /* What it points to belongs to the program, and need not be copied. */
};

struct parameter {
    const char *name;
    enum dtype dtype;
    struct integers shape;
    const struct call_arg *fallback; /* Its default, or NULL. */
    bool output; /* It has no type, and its argument names a buffer that need not exist. */
};

/* The work of a job. Only a stored program has parameters and a batch symbol. */
struct program {
    struct ops ops; /* At least one. */
    /* Names to send back, besides the result of a last op with no out. */
    const char *const *returns;
    size_t return_count;
    bool built_in_only; /* It is known to have no `run` op, so none need be searched for. */
    bool unfused;       /* Every op's result goes to memory. */
    enum intermediates intermediates;
    const struct parameter *parameters;
    size_t parameter_count;
    const char *batch; /* The symbol whose rows are independent, or NULL. */
};
