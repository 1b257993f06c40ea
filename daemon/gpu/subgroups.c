/* Reads from a module's capabilities whether it uses subgroups. */
#include "gpu/subgroups.h"

#include "gpu/spirv_words.h"

/* Debian 12's SPIR-V headers lack it. */
enum { CAPABILITY_COOPERATIVE_MATRIX = 6022 };

static bool needs_subgroups(uint32_t capability)
{
    return (capability >= SpvCapabilityGroupNonUniform &&
            capability <= SpvCapabilityGroupNonUniformQuad) ||
           capability == CAPABILITY_COOPERATIVE_MATRIX;
}

bool subgroups_must_be_full(const struct caps *caps, uint32_t width, const uint32_t *spirv,
                            size_t word_count)
{
    if (!caps_has(caps, FEATURE_SUBGROUPS) || width % caps->subgroup_size != 0)
        return false;
    for (size_t at = SPIRV_WORDS_HEADER;
         at < word_count && spirv_words_opcode(&spirv[at]) == SpvOpCapability;
         at += spirv_words_length(&spirv[at]))
        if (needs_subgroups(spirv[at + 1]))
            return true;
    return false;
}
