/* Steps through the instructions of a SPIR-V module that is known to be valid. */
#pragma once

#include <spirv/unified1/spirv.h>
#include <stdint.h>

enum { SPIRV_WORDS_HEADER = 5 };

static inline SpvOp spirv_words_opcode(const uint32_t *instruction)
{
    return (SpvOp)(*instruction & SpvOpCodeMask);
}

static inline uint32_t spirv_words_length(const uint32_t *instruction)
{
    return *instruction >> SpvWordCountShift;
}
