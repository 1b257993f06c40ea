/* Expressions, which read like Python's, parsed into a tree. The parser knows the functions of
 * functions.def, the casts and the constants; what other names and calls mean is up to its caller.
 */
#pragma once

#include "proto/tensor/tensor.h"

enum {
    EXPR_MAX_BYTES = 16384,
    EXPR_MAX_NODES = 2048,
    EXPR_MAX_DEPTH = 64, /* Of brackets, calls, signs and powers inside one another. */
    EXPR_MAX_ARGS = 10,
};

enum function {
#define X(name, spelling, glsl, arity, typing) FUNCTION_##name,
#include "proto/tables/functions.def"
#undef X
};

const char *function_spelling(enum function function);

enum expr_kind {
    EXPR_NUMBER,   /* Arithmetic on numbers alone is done by the parser, as Python does it. */
    EXPR_NAME,     /* `pi`, `inf`, `nan`, `True` and `False` too: see `number`. */
    EXPR_FUNCTION, /* An operator or a call, with the right number of arguments. */
    EXPR_CAST,
    /* Only with EXPR_SYNTAX_ARRAYS. */
    EXPR_MATMUL, /* a @ b */
    EXPR_CALL,   /* Any other call, min or max of one array, and x.T as transpose(x). */
    EXPR_LIST,   /* (1, 2) or [1, 2] */
    EXPR_WORD,   /* A name in quotes, such as 'left'. */
    EXPR_INDEX,  /* x[a, b], whose arguments are x, a and b. */
    /* Only as arguments of an INDEX. Their spans are not whole expressions. */
    EXPR_SLICE, /* The parts that it has are its arguments, with the keywords start, stop and step.
                 */
    EXPR_ELLIPSIS,
};

/* A single value, held exactly as bool, i64, u64 (only if i64 cannot hold it) or f64. */
struct number {
    enum dtype dtype;
    union {
        uint8_t boolean;
        int64_t i64;
        uint64_t u64;
        double f64;
    } value;
};

/* Offsets of bytes in the text; `end` is one past the last. */
struct expr_span {
    unsigned start, end;
};

struct expr_node {
    enum expr_kind kind;
    struct expr_span span; /* A whole expression by itself, with all of the node's arguments. */
    unsigned column;       /* From 1, in characters: of the operator, or else of its start. */
    struct number number; /* NUMBER; or what a NAME means if nothing shadows it, else dtype NONE. */
    const char *name;     /* NAME, CALL and WORD. */
    const char *keyword;  /* If it is an argument that was given as keyword=value. */
    enum function function; /* FUNCTION. */
    enum dtype dtype;       /* CAST. */
    unsigned arg_count;
    unsigned args[EXPR_MAX_ARGS]; /* Indices of earlier nodes. */
};

/* Each node comes after its arguments, and the last is the root, so one loop walks the tree. Every
 * other node is an argument of one node, or of two if it is the b of a < b < c. */
struct expr {
    struct expr_node *nodes;
    size_t count;
    char *names; /* What the nodes' strings point into. */
};

enum expr_syntax {
    EXPR_SYNTAX_ELEMENTWISE, /* What the daemon takes. */
    EXPR_SYNTAX_ARRAYS,      /* What gpuctl eval takes. */
};

/* The error's detail starts with the column. On success the caller frees *out. */
MUST_USE enum status expr_parse(const char *text, enum expr_syntax syntax, struct expr *out,
                                struct error *err);
void expr_free(struct expr *expr);

/* As error_set, with "column N: " in front. */
MUST_USE enum status expr_error(struct error *err, enum status status, unsigned column,
                                const char *format, ...) PRINTF_LIKE(4, 5);

/* The error for a CALL that is none of the caller's own functions, `others`, either. */
MUST_USE enum status expr_unknown_function(const struct expr_node *call, const char *const *others,
                                           size_t other_count, struct error *err);
