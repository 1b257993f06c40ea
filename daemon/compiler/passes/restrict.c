/* Checks capabilities, extensions, storage classes and the sources of pointers against
 * allow-lists. */
#include <string.h>

#include "compiler/passes/passes.h"
#include "proto/text/name.h"

static const struct {
    SpvCapability capability;
    enum ability ability; /* ABILITY_COUNT if it needs none. */
} capabilities[] = {
#define ALWAYS(name) {SpvCapability##name, ABILITY_COUNT},
#define WITH(name, ability) {SpvCapability##name, ABILITY_##ability},
#include "compiler/passes/allowed.def"
#undef ALWAYS
#undef WITH
};

/* An extension only makes capabilities available, and those are checked too. */
static const char *const extensions[] = {
    "GLSL.std.450",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_float_controls",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_variable_pointers",
    "SPV_KHR_vulkan_memory_model",
};

static enum status need(const struct spirv *spirv, enum ability ability, struct error *err)
{
    if (ability == ABILITY_COUNT || target_allows(spirv->target, ability))
        return STATUS_OK;
    return error_set(err, STATUS_UNSUPPORTED, "the kernel needs %s, which this device lacks",
                     ability_name(ability));
}

static enum status refuse_pointers(struct error *err)
{
    return error_set(err, STATUS_UNSUPPORTED,
                     "the kernel uses physical or variable pointers, which could leave its "
                     "buffers; index into bindings instead");
}

static enum status check_capability(const struct spirv *spirv, uint32_t capability,
                                    struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        if (capabilities[i].capability == capability)
            return need(spirv, capabilities[i].ability, err);
    if (capability == SpvCapabilityPhysicalStorageBufferAddresses ||
        capability == SpvCapabilityVariablePointers ||
        capability == SpvCapabilityVariablePointersStorageBuffer)
        return refuse_pointers(err);
    return error_set(err, STATUS_UNSUPPORTED,
                     "the kernel uses the SPIR-V capability %s, which users' kernels may not",
                     spirv_capability_name(spirv, capability));
}

static enum status check_extension(const char *name, struct error *err)
{
    if (name_index(name, extensions, COUNT_OF(extensions)) < COUNT_OF(extensions))
        return STATUS_OK;
    return error_set(err, STATUS_UNSUPPORTED,
                     "the kernel uses the SPIR-V extension %.64s, which users' kernels may not",
                     name);
}

/* Outputs are harmless, since the validator has checked that only other stages use them. */
static enum status check_storage(SpvStorageClass storage, struct error *err)
{
    if (spirv_is_binding(storage) || storage == SpvStorageClassPushConstant ||
        storage == SpvStorageClassWorkgroup || storage == SpvStorageClassPrivate ||
        storage == SpvStorageClassFunction || storage == SpvStorageClassInput ||
        storage == SpvStorageClassOutput)
        return STATUS_OK;
    return error_set(err, STATUS_UNSUPPORTED,
                     "the kernel uses SPIR-V's storage class %u; it may have buffers, uniform "
                     "blocks, push constants, and shared and private variables",
                     storage);
}

static bool is_atomic(SpvOp op)
{
    return (op >= SpvOpAtomicLoad && op <= SpvOpAtomicXor) || op == SpvOpAtomicFAddEXT;
}

static enum status check_atomic(const struct spirv *spirv, const struct instruction *atomic,
                                struct error *err)
{
    const struct instruction *type = spirv_pointee(spirv, atomic->operands[0]);
    bool shared = spirv_storage(spirv, atomic->operands[0]) == SpvStorageClassWorkgroup;
    if (type->op == SpvOpTypeInt && type->operands[0] == 32)
        return STATUS_OK;
    if (type->op == SpvOpTypeInt && type->operands[0] == 64)
        return need(spirv, shared ? ABILITY_SHARED_I64_ATOMICS : ABILITY_BUFFER_I64_ATOMICS, err);
    if (type->op != SpvOpTypeFloat || type->operands[0] != 32)
        return error_set(err, STATUS_UNSUPPORTED,
                         "atomics work on integers of 32 or 64 bits, and on floats of 32");
    if (atomic->op == SpvOpAtomicFAddEXT)
        return need(spirv, shared ? ABILITY_SHARED_F32_ADD : ABILITY_BUFFER_F32_ADD, err);
    return need(spirv, shared ? ABILITY_SHARED_F32_ATOMICS : ABILITY_BUFFER_F32_ATOMICS, err);
}

/* Some versions of the validator accept other sources of pointers, so we check them here. */
static enum status check_pointer(const struct spirv *spirv, const struct instruction *instruction,
                                 struct error *err)
{
    SpvOp op = instruction->op;
    bool parameter = op == SpvOpFunctionParameter &&
                     !spirv_is_binding(spirv_storage(spirv, instruction->result));
    return op == SpvOpVariable || spirv_derives_pointer(op) || parameter ? STATUS_OK
                                                                         : refuse_pointers(err);
}

static enum status check(const struct spirv *spirv, const struct instruction *instruction,
                         struct error *err)
{
    if (instruction->type && spirv_definition(spirv, instruction->type)->op == SpvOpTypePointer)
        return check_pointer(spirv, instruction, err);
    switch (instruction->op) {
    case SpvOpCapability:
        return check_capability(spirv, instruction->operands[0], err);
    case SpvOpExtension:
    case SpvOpExtInstImport:
        return check_extension(spirv_string(instruction, 0), err);
    case SpvOpTypePointer:
        return check_storage((SpvStorageClass)instruction->operands[0], err);
    case SpvOpDecorationGroup:
        return error_set(err, STATUS_UNSUPPORTED,
                         "the module has decoration groups; remove them with spirv-opt "
                         "--flatten-decorations");
    default:
        return is_atomic(instruction->op) ? check_atomic(spirv, instruction, err) : STATUS_OK;
    }
}

enum status spirv_restrict(const struct spirv *spirv, struct error *err)
{
    /* Images are checked first, since the capabilities that they need would give a less clear
     * error. */
    EACH_INSTRUCTION (type, spirv)
        if (type->op == SpvOpTypeImage || type->op == SpvOpTypeSampler)
            return error_set(err, STATUS_UNSUPPORTED,
                             "the kernel declares an image or a sampler, and there are only "
                             "buffers here; pass the pixels in a storage buffer");
    EACH_INSTRUCTION (instruction, spirv)
        if (!instruction->debug_only)
            TRY(check(spirv, instruction, err));
    return STATUS_OK;
}
