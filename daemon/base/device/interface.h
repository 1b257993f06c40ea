/* The interface of a user's kernel, as plain data: compiler/ reflects it from the SPIR-V, plan/
 * checks a `run` op against it, gpu/ lays out descriptors by it and api/ reports it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/tensor/dtype.h"

enum language { LANGUAGE_UNKNOWN, LANGUAGE_GLSL, LANGUAGE_WGSL, LANGUAGE_SPIRV };

enum data_kind { DATA_SCALAR, DATA_ARRAY, DATA_STRUCT };

/* The memory layout of a value. A vector is an array of scalars, and a matrix is an array of its
 * columns, with whatever strides put each element in its place. */
struct data_type {
    enum data_kind kind;
    uint32_t size;    /* In bytes, counting a runtime-sized array as empty. */
    enum dtype dtype; /* SCALAR */

    const struct data_type *element; /* ARRAY */
    uint32_t stride;

    const struct data_member *members; /* STRUCT */
    uint32_t count; /* Members, or elements. It is 0 for a runtime-sized array. */
};

struct data_member {
    const char *name; /* "" if the module has no names. */
    uint32_t offset;
    const struct data_type *type;
};

enum binding_kind { BINDING_STORAGE, BINDING_UNIFORM };

struct binding {
    const char *name; /* The variable's name, or the block's if a GLSL block has no variable. */
    uint32_t group, index;
    enum binding_kind kind;
    bool reads, writes; /* What the code does, whatever was declared. Both are false if unused. */
    const struct data_type *type;
};

/* A specialisation constant, or an override in WGSL. */
struct spec_constant {
    const char *name; /* Its id in decimal, if it has no other. */
    bool has_id;      /* If so, the id in decimal is another name for the constant. */
    uint32_t id;
    enum dtype dtype;
    bool required; /* It has no default. */
    uint64_t bits; /* Its value in this build, as its dtype is stored. */
};

struct interface {
    const char *entry;
    uint32_t workgroup_size[3];
    uint32_t shared_bytes;
    const struct binding *bindings; /* In the order of (group, index). */
    size_t binding_count;
    const struct data_type *push; /* A struct, or NULL. */
    const struct spec_constant *constants;
    size_t constant_count;
};

struct constant_value {
    const char *name;
    uint64_t bits; /* As the constant's dtype is stored. */
};

/* An error in a user's source. Lines and columns count from 1, and are 0 if it has no position.
 * Columns count characters. */
struct diagnostic {
    uint32_t line, column;
    const char *message;
};
