/* Writes SPIR-V, a section at a time. */
#pragma once

#include "compiler/spirv/spirv.h"
#include "proto/text/text.h"

/* Expands to two arguments: an array of operands, and its length. */
#define WORDS(...)                                                                                 \
    (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)

/* Appends an instruction. `type` and `result` are 0 if it has none. */
void spirv_put(struct text *to, SpvOp op, uint32_t type, uint32_t result, const void *operands,
               size_t count);

/* Joins and frees the sections. The result has the arena and header of `old`, with a new id
 * bound. */
struct blob spirv_join(const struct spirv *old, uint32_t bound, struct text *sections,
                       size_t count);
