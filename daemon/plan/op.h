/* A job as its author wrote it: typed, but not yet checked against anything. */
#pragma once

#include "proto/tensor.h"

enum op_kind {
#define OP(name, text) OP_##name,
#define FIELD(op, member, type, need)
#include "proto/ops.def"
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

/* The members are the fields of proto/ops.def; zero means that one was not given. */
struct op {
    enum op_kind kind;
    const char *out;

    const struct operand *a, *b, *x;     /* OPERAND */
    const struct integers *axis, *axes;  /* INTEGERS: one, or an array of them */
    const char *fn, *precision, *kernel; /* WORD: any string; the planner knows which are valid */
    enum dtype dtype;                    /* DTYPE */
    bool transpose_a, transpose_b, keepdims; /* FLAG */
};

struct program {
    const struct op *ops;
    size_t op_count;
    const char *const
        *returns; /* Names to send back, besides the result of a last op with no out. */
    size_t return_count;
};
