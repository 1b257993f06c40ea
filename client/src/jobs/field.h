/* Writes the members of a caller's op struct as JSON values. */
#pragma once

#include "src/core/client.h"

/* Writes the value that `member` points to. */
typedef enum status field_writer(struct text *out, const void *member, struct error *err);

MUST_USE field_writer field_write_operand, field_write_operands, field_write_inputs,
    field_write_bindings, field_write_fields, field_write_integer, field_write_integers,
    field_write_count, field_write_number, field_write_real, field_write_slices, field_write_ops,
    field_write_string, field_write_flag, field_write_flag_pointer, field_write_dtype,
    field_write_windows, field_write_parameters;

/* For a string that holds a job's JSON. */
MUST_USE field_writer field_write_job;

/* Chooses the writer by the member's C type. */
/* clang-format off */
#define FIELD_WRITER(member) _Generic(member,        \
    gpuserve_operand: field_write_operand,           \
    gpuserve_operands: field_write_operands,         \
    gpuserve_inputs: field_write_inputs,             \
    gpuserve_bindings: field_write_bindings,         \
    gpuserve_fields: field_write_fields,             \
    int64_t: field_write_integer,                    \
    gpuserve_integers: field_write_integers,         \
    uint64_t: field_write_count,                     \
    gpuserve_number: field_write_number,             \
    double: field_write_real,                        \
    gpuserve_slices: field_write_slices,             \
    gpuserve_windows: field_write_windows,           \
    const gpuserve_ops *: field_write_ops,           \
    const char *: field_write_string,                \
    bool: field_write_flag,                          \
    const bool *: field_write_flag_pointer,          \
    gpuserve_dtype: field_write_dtype)
/* clang-format on */
