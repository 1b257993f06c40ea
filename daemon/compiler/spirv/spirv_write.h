/* Writes SPIR-V, a section at a time. */
#pragma once

#include "compiler/spirv/spirv.h"
#include "proto/text/text.h"

/* Operands, and their count. */
#define WORDS(...)                                                                                 \
    (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)

/* Appends an instruction. `type` and `result` are 0 if it has none. */
void spirv_put(struct text *to, SpvOp op, uint32_t type, uint32_t result, const void *operands,
               size_t count);

/* A module in the arena of `old`, with its header but for the bound on ids. Frees the sections. */
struct blob spirv_join(const struct spirv *old, uint32_t bound, struct text *sections,
                       size_t count);
