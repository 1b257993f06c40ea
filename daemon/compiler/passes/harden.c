/* Rewrites a module so that it can read and write only its own memory. Indices into storage buffers
 * are left to the driver, which drops a write past the end where a clamp would overwrite the last
 * element. Indices into uniform blocks are clamped, since a driver may check those only to the next
 * 256 bytes. */
#include <spirv/unified1/GLSL.std.450.h>
#include <string.h>

#include "base/system/numeric.h"
#include "compiler/passes/passes.h"
#include "compiler/spirv/constants.h"
#include "compiler/spirv/spirv_write.h"

#define MATHS_SET "GLSL.std.450"

struct hardener {
    const struct spirv *spirv;
    const struct interface *interface;
    struct text declarations; /* All before the first function. New constants go at its end. */
    struct text functions;
    struct text *section; /* The one being written. */
    uint32_t next_id;
    uint32_t maths_set;
};

static void put_changed(struct hardener *h, const struct instruction *old, const uint32_t *operands,
                        size_t count)
{
    spirv_put(h->section, old->op, old->type, old->result, operands, count);
}

static void put_same(struct hardener *h, const struct instruction *instruction)
{
    put_changed(h, instruction, instruction->operands, instruction->count);
}

static uint32_t *copy_operands(const struct hardener *h, const struct instruction *instruction)
{
    return arena_copy(h->spirv->arena, instruction->operands,
                      instruction->count * sizeof(uint32_t));
}

static void put_scalar(struct hardener *h, const struct instruction *type, uint32_t id,
                       uint64_t bits)
{
    const uint32_t words[] = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    if (type->op == SpvOpTypeBool)
        spirv_put(&h->declarations, bits ? SpvOpConstantTrue : SpvOpConstantFalse, type->result, id,
                  NULL, 0);
    else
        spirv_put(&h->declarations, SpvOpConstant, type->result, id, words,
                  type->operands[0] > 32 ? 2 : 1);
}

static void put_zero(struct hardener *h, uint32_t type, uint32_t id)
{
    spirv_put(&h->declarations, SpvOpConstantNull, type, id, NULL, 0);
}

/* Returns the id of the index clamped to below `length`. A negative index counts as huge. */
static uint32_t clamp(struct hardener *h, uint32_t index, uint64_t length)
{
    const struct id_info *info = &h->spirv->ids[index];
    const struct instruction *type = spirv_type_of(h->spirv, index);
    uint64_t last = min_u64(length, UINT64_C(1) << (type->operands[0] - 1)) - 1;
    if (info->known && info->value <= last)
        return index;
    uint32_t limit = h->next_id++, clamped = h->next_id++;
    put_scalar(h, type, limit, last);
    spirv_put(h->section, SpvOpExtInst, type->result, clamped,
              WORDS(h->maths_set, GLSLstd450UMin, index, limit));
    return clamped;
}

/* A runtime-sized array is invalid outside a binding, so any index into one is clamped to 0. */
static uint64_t length_of(const struct spirv *spirv, const struct instruction *type)
{
    if (type->op == SpvOpTypeArray)
        return spirv->ids[type->operands[1]].value;
    return type->op == SpvOpTypeRuntimeArray ? 1 : type->operands[1];
}

/* We never write OpInBoundsAccessChain, which would let the driver skip its own check. Older
 * modules put storage buffers in the class Uniform, and a runtime-sized array shows which they
 * are. */
static void put_access_chain(struct hardener *h, const struct instruction *chain)
{
    const struct spirv *spirv = h->spirv;
    uint32_t *operands = copy_operands(h, chain);
    const struct instruction *type = spirv_pointee(spirv, operands[0]);
    SpvStorageClass storage = spirv_storage(spirv, operands[0]);
    for (uint32_t i = 1; i < chain->count && storage != SpvStorageClassStorageBuffer; i++) {
        uint64_t part = 0;
        if (type->op == SpvOpTypeStruct)
            part = spirv->ids[operands[i]].value;
        else if (type->op != SpvOpTypeRuntimeArray || storage != SpvStorageClassUniform)
            operands[i] = clamp(h, operands[i], length_of(spirv, type));
        type = spirv_definition(spirv, type->operands[part]);
    }
    spirv_put(h->section, SpvOpAccessChain, chain->type, chain->result, operands, chain->count);
}

/* The vector is the first operand, and the index the last. */
static void put_vector_access(struct hardener *h, const struct instruction *access)
{
    uint32_t *operands = copy_operands(h, access);
    uint32_t *index = &operands[access->count - 1];
    *index = clamp(h, *index, length_of(h->spirv, spirv_type_of(h->spirv, operands[0])));
    put_changed(h, access, operands, access->count);
}

/* Without an initialiser, a variable would expose what another kernel left in its memory. */
static void put_variable(struct hardener *h, const struct instruction *variable)
{
    uint32_t storage = variable->operands[0];
    bool own = storage == SpvStorageClassWorkgroup || storage == SpvStorageClassPrivate ||
               storage == SpvStorageClassFunction;
    if (!own || variable->count > 1 || !h->spirv->ids[variable->result].reads) {
        put_same(h, variable);
        return;
    }
    uint32_t zero = h->next_id++;
    put_zero(h, spirv_pointee(h->spirv, variable->result)->result, zero);
    put_changed(h, variable, WORDS(storage, zero));
}

static void put_entry_point(struct hardener *h, const struct instruction *entry)
{
    /* The model, the function, two words of name, then the variables that follow it in `ids`. */
    size_t variables = entry->id_count - 1;
    uint32_t *operands = ARENA_NEW(h->spirv->arena, uint32_t, 4 + variables);
    memcpy(operands, entry->operands, 2 * sizeof *operands);
    memcpy(&operands[2], "main", sizeof "main");
    memcpy(&operands[4], &entry->ids[1], variables * sizeof *operands);
    put_changed(h, entry, operands, 4 + variables);

    const uint32_t *size = h->interface->workgroup_size;
    spirv_put(h->section, SpvOpExecutionMode, 0, 0,
              WORDS(entry->operands[1], SpvExecutionModeLocalSize, size[0], size[1], size[2]));
}

static void put_memory_model(struct hardener *h, const struct instruction *model)
{
    static const char name[16] = MATHS_SET;
    if (!h->maths_set) {
        h->maths_set = h->next_id++;
        spirv_put(h->section, SpvOpExtInstImport, 0, h->maths_set, name,
                  sizeof name / sizeof(uint32_t));
    }
    put_same(h, model);
}

static bool keeps_mode(const struct hardener *h, const struct instruction *mode)
{
    return mode->operands[0] == h->spirv->entry->operands[1] &&
           mode->operands[1] != SpvExecutionModeLocalSize &&
           mode->operands[1] != SpvExecutionModeLocalSizeId;
}

/* The NoWrap decorations are dropped, since they would let the driver optimise a clamp away. */
static bool keeps_decoration(const struct hardener *h, const struct instruction *annotation)
{
    uint32_t decoration = annotation->operands[1];
    bool workgroup_size =
        decoration == SpvDecorationBuiltIn && annotation->operands[2] == SpvBuiltInWorkgroupSize;
    return !spirv_definition(h->spirv, annotation->operands[0])->debug_only && !workgroup_size &&
           decoration != SpvDecorationSpecId && decoration != SpvDecorationNoSignedWrap &&
           decoration != SpvDecorationNoUnsignedWrap;
}

static bool keeps(const struct hardener *h, const struct instruction *instruction)
{
    switch (instruction->op) {
    case SpvOpEntryPoint:
        return instruction == h->spirv->entry;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        return keeps_mode(h, instruction);
    case SpvOpDecorate:
        return keeps_decoration(h, instruction);
    default:
        return !instruction->debug_only;
    }
}

static void put_instruction(struct hardener *h, const struct instruction *instruction)
{
    const struct spirv *spirv = h->spirv;
    SpvOp op = instruction->op;
    if (op == SpvOpFunction)
        h->section = &h->functions;
    if (op == SpvOpExtInstImport)
        h->maths_set = instruction->result;

    if (spirv->ids[instruction->result].known)
        put_scalar(h, spirv_definition(spirv, instruction->type), instruction->result,
                   constant_extended(spirv, instruction->result));
    else if (op == SpvOpUndef)
        put_zero(h, instruction->type, instruction->result);
    else if (op == SpvOpVariable)
        put_variable(h, instruction);
    else if (op == SpvOpAccessChain || op == SpvOpInBoundsAccessChain)
        put_access_chain(h, instruction);
    else if (op == SpvOpVectorExtractDynamic || op == SpvOpVectorInsertDynamic)
        put_vector_access(h, instruction);
    else if (op == SpvOpEntryPoint)
        put_entry_point(h, instruction);
    else if (op == SpvOpMemoryModel)
        put_memory_model(h, instruction);
    else
        put_same(h, instruction);
}

struct blob spirv_harden(const struct spirv *spirv, const struct interface *interface)
{
    struct hardener h = {
        .spirv = spirv, .interface = interface, .next_id = spirv->header[SPIRV_BOUND_WORD]};
    h.section = &h.declarations;
    EACH_INSTRUCTION (instruction, spirv)
        if (keeps(&h, instruction))
            put_instruction(&h, instruction);
    struct text sections[] = {h.declarations, h.functions};
    return spirv_join(spirv, h.next_id, sections, COUNT_OF(sections));
}
