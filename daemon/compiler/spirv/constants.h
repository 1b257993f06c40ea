/* Evaluates a module's scalar constants. */
#pragma once

#include "compiler/spirv/spirv.h"

/* DTYPE_NONE unless the type is a scalar. */
enum dtype constant_dtype(const struct instruction *type);

/* Records the value of a scalar constant, truncated to the width of its type. */
void constant_set(struct spirv *spirv, uint32_t id, uint64_t bits);
/* Returns a known value, sign-extended if its type is signed. */
uint64_t constant_extended(const struct spirv *spirv, uint32_t id);
/* Returns the id of a composite constant's part, or 0 if the composite does not list its parts. */
uint32_t constant_part(const struct spirv *spirv, uint32_t composite, uint32_t index);

/* Records the instruction's value, if it is a scalar constant whose operands are known. */
void constant_evaluate(struct spirv *spirv, const struct instruction *instruction);
