/* Matches the arguments of a call in gpuctl eval to its parameters, and reads them. */
#pragma once

#include "cli/eval/writer.h"

enum { EVAL_MAX_PARAMETERS = 8 };

enum parameter_type {
    PARAMETER_ARRAY,
    PARAMETER_INTEGERS, /* One or a list. */
    PARAMETER_AXIS, /* In NumPy, None would mean all axes at once, which the op does not take. */
    PARAMETER_INTEGER,
    PARAMETER_NUMBER,
    PARAMETER_FLAG,
    PARAMETER_WORD,
};

struct eval_parameter {
    const char *keyword;
    enum parameter_type type;
    bool required;
};

struct eval_signature {
    unsigned positional; /* How many of the parameters may be given by position. */
    struct eval_parameter parameters[EVAL_MAX_PARAMETERS];
};

/* One that is left out, or is None, is all zeros, which the op builders also take as left out. */
struct eval_argument {
    bool given;
    gpuserve_operand array;
    gpuserve_integers integers; /* For an axis or an integer too. It points to `items`. */
    int64_t items[EXPR_MAX_ARGS];
    gpuserve_number number; /* Points into the node. */
    bool flag;
    const char *word;
};

/* Fills in one of `out`, which must be zeroed, for each parameter. It adds ops for the arrays. */
MUST_USE enum status eval_arguments_read(struct eval_writer *writer, const struct expr_node *call,
                                         const struct eval_signature *signature,
                                         struct eval_argument out[EVAL_MAX_PARAMETERS]);
