/* Writes the fields of a caller's op as JSON. */
#pragma once

#include "src/core/client.h"

/* Each type of proto/tables/ops.def and proto/tables/suites.def: X(type, what a caller's struct
 * holds). */
#define FIELD_TYPES(X)                                                                             \
    X(OPERAND, gpuserve_operand)                                                                   \
    X(OPERANDS, gpuserve_operands)                                                                 \
    X(INPUTS, gpuserve_inputs)                                                                     \
    X(ARGUMENTS, gpuserve_bindings)                                                                \
    X(FIELDS, gpuserve_fields)                                                                     \
    X(INTEGER, int64_t)                                                                            \
    X(INTEGERS, gpuserve_integers)                                                                 \
    X(COUNT, uint64_t)                                                                             \
    X(NUMBER, gpuserve_number)                                                                     \
    X(SECONDS, double)                                                                             \
    X(SLICES, gpuserve_slices)                                                                     \
    X(OPS, const gpuserve_ops *)                                                                   \
    X(WORD, const char *)                                                                          \
    X(JOB, const char *)                                                                           \
    X(NAME, const char *)                                                                          \
    X(CHOICE, const bool *)                                                                        \
    X(FLAG, bool)                                                                                  \
    X(DTYPE, gpuserve_dtype)

/* Appends the value of that type at `member`. */
typedef enum status field_writer(struct text *out, const void *member, struct error *err);

#define X(type, held)                                                                              \
    typedef held field_##type;                                                                     \
    MUST_USE field_writer field_write_##type;
FIELD_TYPES(X)
#undef X
