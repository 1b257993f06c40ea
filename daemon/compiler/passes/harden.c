/* Rewrites a module so that it sees and changes nothing but its own memory. Indices into storage
 * are left to the driver, which drops a write past the end, where a clamp would land it on the last
 * element. Those into a uniform block are not, since a driver may check them only to the next 256
 * bytes. */
#include <spirv/unified1/GLSL.std.450.h>
#include <string.h>

#include "base/system/numeric.h"
#include "compiler/passes/passes.h"
#include "compiler/spirv/constants.h"
#include "compiler/spirv/spirv_write.h"

#define MATHS_SET "GLSL.std.450"

struct writer {
    const struct spirv *spirv;
    const struct interface *interface;
    struct text declarations; /* All before the first function. New constants go at its end. */
    struct text functions;
    struct text *section; /* The one being written. */
    uint32_t next_id;
    uint32_t maths_set;
};

static void put_changed(struct writer *w, const struct instruction *old, const uint32_t *operands,
                        size_t count)
{
    spirv_put(w->section, old->op, old->type, old->result, operands, count);
}

static void put_same(struct writer *w, const struct instruction *instruction)
{
    put_changed(w, instruction, instruction->operands, instruction->count);
}

static uint32_t *copy_operands(const struct writer *w, const struct instruction *instruction)
{
    return arena_copy(w->spirv->arena, instruction->operands,
                      instruction->count * sizeof(uint32_t));
}

static void put_scalar(struct writer *w, const struct instruction *type, uint32_t id, uint64_t bits)
{
    const uint32_t words[] = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    if (type->op == SpvOpTypeBool)
        spirv_put(&w->declarations, bits ? SpvOpConstantTrue : SpvOpConstantFalse, type->result, id,
                  NULL, 0);
    else
        spirv_put(&w->declarations, SpvOpConstant, type->result, id, words,
                  type->operands[0] > 32 ? 2 : 1);
}

static void put_zero(struct writer *w, uint32_t type, uint32_t id)
{
    spirv_put(&w->declarations, SpvOpConstantNull, type, id, NULL, 0);
}

/* The id of an index that is below `length`. A negative one counts as huge. */
static uint32_t clamp(struct writer *w, uint32_t index, uint64_t length)
{
    const struct facts *facts = &w->spirv->ids[index];
    const struct instruction *type = spirv_type_of(w->spirv, index);
    uint64_t last = min_u64(length, UINT64_C(1) << (type->operands[0] - 1)) - 1;
    if (facts->known && facts->value <= last)
        return index;
    uint32_t limit = w->next_id++, clamped = w->next_id++;
    put_scalar(w, type, limit, last);
    spirv_put(w->section, SpvOpExtInst, type->result, clamped,
              WORDS(w->maths_set, GLSLstd450UMin, index, limit));
    return clamped;
}

/* An array of no fixed length has no place outside a binding, so no index into one is trusted. */
static uint64_t length_of(const struct spirv *spirv, const struct instruction *type)
{
    if (type->op == SpvOpTypeArray)
        return spirv->ids[type->operands[1]].value;
    return type->op == SpvOpTypeRuntimeArray ? 1 : type->operands[1];
}

/* Never as OpInBoundsAccessChain, which would let the driver skip its own check. Older modules have
 * storage in the class Uniform, where an array of no fixed length gives it away. */
static void put_access_chain(struct writer *w, const struct instruction *chain)
{
    const struct spirv *spirv = w->spirv;
    uint32_t *operands = copy_operands(w, chain);
    const struct instruction *type = spirv_pointee(spirv, operands[0]);
    SpvStorageClass storage = spirv_storage(spirv, operands[0]);
    for (uint32_t i = 1; i < chain->count && storage != SpvStorageClassStorageBuffer; i++) {
        uint64_t part = 0;
        if (type->op == SpvOpTypeStruct)
            part = spirv->ids[operands[i]].value;
        else if (type->op != SpvOpTypeRuntimeArray || storage != SpvStorageClassUniform)
            operands[i] = clamp(w, operands[i], length_of(spirv, type));
        type = spirv_definition(spirv, type->operands[part]);
    }
    spirv_put(w->section, SpvOpAccessChain, chain->type, chain->result, operands, chain->count);
}

/* The vector is the first operand, and the index the last. */
static void put_vector_access(struct writer *w, const struct instruction *access)
{
    uint32_t *operands = copy_operands(w, access);
    uint32_t *index = &operands[access->count - 1];
    *index = clamp(w, *index, length_of(w->spirv, spirv_type_of(w->spirv, operands[0])));
    put_changed(w, access, operands, access->count);
}

/* Without a first value, a variable would show what another kernel left in its place. */
static void put_variable(struct writer *w, const struct instruction *variable)
{
    uint32_t storage = variable->operands[0];
    bool own = storage == SpvStorageClassWorkgroup || storage == SpvStorageClassPrivate ||
               storage == SpvStorageClassFunction;
    if (!own || variable->count > 1 || !w->spirv->ids[variable->result].reads) {
        put_same(w, variable);
        return;
    }
    uint32_t zero = w->next_id++;
    put_zero(w, spirv_pointee(w->spirv, variable->result)->result, zero);
    put_changed(w, variable, WORDS(storage, zero));
}

static void put_entry_point(struct writer *w, const struct instruction *entry)
{
    /* The model, the function, two words of name, then the variables that follow it in `ids`. */
    size_t variables = entry->id_count - 1;
    uint32_t *operands = ARENA_NEW(w->spirv->arena, uint32_t, 4 + variables);
    memcpy(operands, entry->operands, 2 * sizeof *operands);
    memcpy(&operands[2], "main", sizeof "main");
    memcpy(&operands[4], &entry->ids[1], variables * sizeof *operands);
    put_changed(w, entry, operands, 4 + variables);

    const uint32_t *size = w->interface->workgroup_size;
    spirv_put(w->section, SpvOpExecutionMode, 0, 0,
              WORDS(entry->operands[1], SpvExecutionModeLocalSize, size[0], size[1], size[2]));
}

static void put_memory_model(struct writer *w, const struct instruction *model)
{
    static const char name[16] = MATHS_SET;
    if (!w->maths_set) {
        w->maths_set = w->next_id++;
        spirv_put(w->section, SpvOpExtInstImport, 0, w->maths_set, name,
                  sizeof name / sizeof(uint32_t));
    }
    put_same(w, model);
}

static bool keeps_mode(const struct writer *w, const struct instruction *mode)
{
    return mode->operands[0] == w->spirv->entry->operands[1] &&
           mode->operands[1] != SpvExecutionModeLocalSize &&
           mode->operands[1] != SpvExecutionModeLocalSizeId;
}

/* A promise that a sum cannot wrap would let the driver reason a clamp away. */
static bool keeps_decoration(const struct writer *w, const struct instruction *note)
{
    uint32_t decoration = note->operands[1];
    bool workgroup_size =
        decoration == SpvDecorationBuiltIn && note->operands[2] == SpvBuiltInWorkgroupSize;
    return !spirv_definition(w->spirv, note->operands[0])->aside && !workgroup_size &&
           decoration != SpvDecorationSpecId && decoration != SpvDecorationNoSignedWrap &&
           decoration != SpvDecorationNoUnsignedWrap;
}

static bool keeps(const struct writer *w, const struct instruction *instruction)
{
    switch (instruction->op) {
    case SpvOpEntryPoint:
        return instruction == w->spirv->entry;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        return keeps_mode(w, instruction);
    case SpvOpDecorate:
        return keeps_decoration(w, instruction);
    default:
        return !instruction->aside;
    }
}

static void put_instruction(struct writer *w, const struct instruction *instruction)
{
    const struct spirv *spirv = w->spirv;
    SpvOp op = instruction->op;
    if (op == SpvOpFunction)
        w->section = &w->functions;
    if (op == SpvOpExtInstImport)
        w->maths_set = instruction->result;

    if (spirv->ids[instruction->result].known)
        put_scalar(w, spirv_definition(spirv, instruction->type), instruction->result,
                   constant_extended(spirv, instruction->result));
    else if (op == SpvOpUndef)
        put_zero(w, instruction->type, instruction->result);
    else if (op == SpvOpVariable)
        put_variable(w, instruction);
    else if (op == SpvOpAccessChain || op == SpvOpInBoundsAccessChain)
        put_access_chain(w, instruction);
    else if (op == SpvOpVectorExtractDynamic || op == SpvOpVectorInsertDynamic)
        put_vector_access(w, instruction);
    else if (op == SpvOpEntryPoint)
        put_entry_point(w, instruction);
    else if (op == SpvOpMemoryModel)
        put_memory_model(w, instruction);
    else
        put_same(w, instruction);
}

struct blob spirv_harden(const struct spirv *spirv, const struct interface *interface)
{
    struct writer w = {
        .spirv = spirv, .interface = interface, .next_id = spirv->header[SPIRV_BOUND_WORD]};
    w.section = &w.declarations;
    EACH_INSTRUCTION (instruction, spirv)
        if (keeps(&w, instruction))
            put_instruction(&w, instruction);
    struct text sections[] = {w.declarations, w.functions};
    return spirv_join(spirv, w.next_id, sections, COUNT_OF(sections));
}
