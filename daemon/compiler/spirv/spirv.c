/* Validates and parses with SPIRV-Tools, so every operand is checked before a pass reads it. */
#include "compiler/spirv/spirv.h"

#include <spirv-tools/libspirv.h>
#include <string.h>

static spv_context create_context(const struct target *target)
{
    return spvContextCreate(target->user.vulkan_minor < 3 ? SPV_ENV_VULKAN_1_2
                                                          : SPV_ENV_VULKAN_1_3);
}

enum status spirv_validate(const struct target *target, struct blob words, struct error *err)
{
    spv_context context = create_context(target);
    spv_validator_options options = spvValidatorOptionsCreate();
    spvValidatorOptionsSetScalarBlockLayout(options, true);
    spvValidatorOptionsSetAllowLocalSizeId(options, true);
    spv_diagnostic fault = NULL;
    spv_const_binary_t binary = {words.bytes, words.size / sizeof(uint32_t)};

    enum status status = STATUS_OK;
    if (spvValidateWithOptions(context, options, &binary, &fault) != SPV_SUCCESS) {
        const char *reason = fault ? fault->error : "";
        status = error_set(err, STATUS_COMPILE_ERROR, "the SPIR-V is not valid for Vulkan: %.*s",
                           (int)strcspn(reason, "\n"), reason);
    }
    spvDiagnosticDestroy(fault);
    spvValidatorOptionsDestroy(options);
    spvContextDestroy(context);
    return status;
}

static bool is_id(spv_operand_type_t type)
{
    return type == SPV_OPERAND_TYPE_ID || type == SPV_OPERAND_TYPE_SCOPE_ID ||
           type == SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID;
}

static spv_result_t add_instruction(void *context, const spv_parsed_instruction_t *parsed)
{
    struct spirv *spirv = context;
    uint32_t first = 1U + (parsed->type_id != 0) + (parsed->result_id != 0);
    uint32_t count = parsed->num_words - first;
    uint32_t *ids = ARENA_NEW(spirv->arena, uint32_t, count);
    uint32_t id_count = 0;
    for (size_t i = 0; i < parsed->num_operands; i++)
        if (is_id(parsed->operands[i].type))
            ids[id_count++] = parsed->words[parsed->operands[i].offset];

    *ARRAY_PUSH(spirv->arena, &spirv->code) = (struct instruction){
        .op = parsed->opcode,
        .type = parsed->type_id,
        .result = parsed->result_id,
        .operands = arena_copy(spirv->arena, parsed->words + first, count * sizeof(uint32_t)),
        .count = count,
        .ids = ids,
        .id_count = id_count,
    };
    return SPV_SUCCESS;
}

static bool has_prefix(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static bool is_debug_only(const struct spirv *spirv, const struct instruction *instruction)
{
    switch (instruction->op) {
    case SpvOpSource:
    case SpvOpSourceContinued:
    case SpvOpSourceExtension:
    case SpvOpString:
    case SpvOpName:
    case SpvOpMemberName:
    case SpvOpLine:
    case SpvOpNoLine:
    case SpvOpModuleProcessed:
    case SpvOpDecorateId:
    case SpvOpDecorateString:
    case SpvOpMemberDecorateString:
        return true;
    case SpvOpExtension:
        return has_prefix(spirv_string(instruction, 0), "SPV_GOOGLE_") ||
               strcmp(spirv_string(instruction, 0), "SPV_KHR_non_semantic_info") == 0;
    case SpvOpExtInstImport:
        return has_prefix(spirv_string(instruction, 0), "NonSemantic.");
    case SpvOpExtInst:
        return spirv_definition(spirv, instruction->operands[0])->debug_only;
    default:
        return false;
    }
}

static void build_index(struct spirv *spirv)
{
    spirv->ids = ARENA_NEW(spirv->arena, struct id_info, spirv->header[SPIRV_BOUND_WORD]);
    for (size_t i = 0; i < spirv->code.count; i++) {
        struct instruction *instruction = &spirv->code.items[i];
        SpvOp op = instruction->op;
        instruction->debug_only = is_debug_only(spirv, instruction);
        if (instruction->result)
            spirv->ids[instruction->result].definition = instruction;
        if (op == SpvOpName || op == SpvOpMemberName || op == SpvOpDecorate ||
            op == SpvOpMemberDecorate) {
            struct id_info *target = &spirv->ids[instruction->operands[0]];
            instruction->next_annotation = target->annotations;
            target->annotations = instruction;
        }
    }
}

/* The validator refuses a source language that it does not know, and we have no use for that
 * field. */
static void forget_source_language(uint32_t *words, size_t count)
{
    for (size_t at = SPIRV_HEADER_WORDS, length = 1; length > 0 && at + 1 < count; at += length) {
        length = words[at] >> SpvWordCountShift;
        if ((words[at] & SpvOpCodeMask) == SpvOpSource && length > 1)
            words[at + 1] = SpvSourceLanguageUnknown;
    }
}

enum status spirv_read(struct spirv *spirv, const void *bytes, size_t size, struct error *err)
{
    size_t count = size / sizeof(uint32_t);
    if (size % sizeof(uint32_t) != 0 || count < SPIRV_HEADER_WORDS)
        return error_set(err, STATUS_COMPILE_ERROR,
                         "SPIR-V is five or more words of 4 bytes, and this is %zu bytes; was it "
                         "cut short, or sent as text?",
                         size);
    uint32_t *words = arena_copy(spirv->arena, bytes, size);
    if (words[0] == __builtin_bswap32(SpvMagicNumber))
        for (size_t i = 0; i < count; i++)
            words[i] = __builtin_bswap32(words[i]);
    forget_source_language(words, count);
    TRY(spirv_validate(spirv->target, (struct blob){words, size}, err));

    spirv->header = words;
    spv_context context = create_context(spirv->target);
    spv_result_t result = spvBinaryParse(context, spirv, words, count, NULL, add_instruction, NULL);
    spvContextDestroy(context);
    if (result != SPV_SUCCESS)
        return error_set(err, STATUS_INTERNAL, "SPIRV-Tools cannot parse what it found valid");
    build_index(spirv);
    return STATUS_OK;
}

const char *spirv_name(const struct spirv *spirv, uint32_t id, uint32_t member)
{
    for (const struct instruction *annotation = spirv->ids[id].annotations; annotation;
         annotation = annotation->next_annotation) {
        if (annotation->op == SpvOpName && member == WHOLE)
            return spirv_string(annotation, 1);
        if (annotation->op == SpvOpMemberName && member == annotation->operands[1])
            return spirv_string(annotation, 2);
    }
    return "";
}

const uint32_t *spirv_decoration(const struct spirv *spirv, uint32_t id, uint32_t member,
                                 SpvDecoration decoration)
{
    for (const struct instruction *annotation = spirv->ids[id].annotations; annotation;
         annotation = annotation->next_annotation) {
        const uint32_t *operands = annotation->operands;
        if (annotation->op == SpvOpDecorate && member == WHOLE && operands[1] == decoration)
            return &operands[2];
        if (annotation->op == SpvOpMemberDecorate && member == operands[1] &&
            operands[2] == decoration)
            return &operands[3];
    }
    return NULL;
}

/* The disassembler knows the names, so it is given a module of one instruction. */
const char *spirv_capability_name(const struct spirv *spirv, uint32_t capability)
{
    uint32_t words[] = {[SPIRV_HEADER_WORDS] = 2 << SpvWordCountShift | SpvOpCapability,
                        capability};
    memcpy(words, spirv->header, SPIRV_HEADER_WORDS * sizeof *words);
    spv_context context = create_context(spirv->target);
    spv_text text = NULL;
    (void)spvBinaryToText(context, words, COUNT_OF(words), SPV_BINARY_TO_TEXT_OPTION_NO_HEADER,
                          &text, NULL);
    char *name = arena_string(spirv->arena, text ? text->str + strlen("OpCapability ") : "?");
    name[strcspn(name, "\n")] = '\0';
    spvTextDestroy(text);
    spvContextDestroy(context);
    return name;
}
