/* Rewrites the capabilities and execution modes of SPV_KHR_float_controls. */
#include "gpu/float_controls.h"

#include <assert.h>
#include <string.h>

#include "base/system/alloc.h"
#include "gpu/spirv_words.h"

enum { WIDTH_COUNT = 3, CAPABILITY_WORDS = 2, MODE_WORDS = 4 };

struct control {
    SpvCapability capability;
    SpvExecutionMode mode;
    unsigned widths;
};

unsigned float_controls_subnormals(unsigned supported, bool f32_apart, bool all_apart)
{
    unsigned tied = all_apart ? 0 : FLOAT_16 | FLOAT_64 | (f32_apart ? 0 : FLOAT_32);
    return (supported & tied) == tied ? supported : supported & ~tied;
}

static bool declares(const uint32_t *instruction, const struct control *control)
{
    SpvOp opcode = spirv_words_opcode(instruction);
    return (opcode == SpvOpCapability && instruction[1] == control->capability) ||
           (opcode == SpvOpExecutionMode && instruction[2] == control->mode);
}

static uint32_t *append(uint32_t *to, const uint32_t *words, size_t count)
{
    memcpy(to, words, count * sizeof *words);
    return to + count;
}

static uint32_t *append_capability(uint32_t *to, const struct control *control)
{
    const uint32_t words[] = {CAPABILITY_WORDS << SpvWordCountShift | SpvOpCapability,
                              control->capability};
    return append(to, words, control->widths ? CAPABILITY_WORDS : 0);
}

static uint32_t *append_modes(uint32_t *to, uint32_t entry_point, const struct control *control)
{
    for (uint32_t width = FLOAT_16; width <= FLOAT_64; width *= 2) {
        const uint32_t words[] = {MODE_WORDS << SpvWordCountShift | SpvOpExecutionMode, entry_point,
                                  control->mode, width};
        to = append(to, words, control->widths & width ? MODE_WORDS : 0);
    }
    return to;
}

struct blob float_controls_declare(const uint32_t *spirv, size_t word_count,
                                   struct float_controls controls)
{
    const struct control special = {SpvCapabilitySignedZeroInfNanPreserve,
                                    SpvExecutionModeSignedZeroInfNanPreserve,
                                    controls.special_values};
    const struct control subnormal = {SpvCapabilityDenormPreserve, SpvExecutionModeDenormPreserve,
                                      controls.subnormals};
    const struct control rounding = {SpvCapabilityRoundingModeRTE, SpvExecutionModeRoundingModeRTE,
                                     controls.round_to_even};
    const size_t most_added = 3 * (CAPABILITY_WORDS + (size_t)WIDTH_COUNT * MODE_WORDS);
    uint32_t *copy = alloc_zeroed(word_count + most_added, sizeof *copy);

    uint32_t *to = append(copy, spirv, SPIRV_WORDS_HEADER);
    to = append_capability(append_capability(to, &special), &subnormal);
    to = append_capability(to, &rounding);
    for (size_t at = SPIRV_WORDS_HEADER; at < word_count; at += spirv_words_length(&spirv[at])) {
        const uint32_t *instruction = &spirv[at];
        if (!declares(instruction, &special) && !declares(instruction, &subnormal))
            to = append(to, instruction, spirv_words_length(instruction));
        if (spirv_words_opcode(instruction) == SpvOpEntryPoint) {
            to = append_modes(to, instruction[2], &special);
            to = append_modes(to, instruction[2], &subnormal);
            to = append_modes(to, instruction[2], &rounding);
        }
    }
    assert((size_t)(to - copy) <= word_count + most_added);
    return (struct blob){copy, (size_t)(to - copy) * sizeof *copy};
}
