/* Lays types out as a storage buffer would, which is how Vulkan bounds the use of shared memory. */
#include <inttypes.h>

#include "base/system/numeric.h"
#include "compiler/passes/passes.h"
#include "compiler/spirv/constants.h"

static enum status check_length(struct spirv *spirv, uint32_t length, struct error *err)
{
    if (!spirv->ids[length].known)
        return error_set(err, STATUS_UNSUPPORTED,
                         "cannot work out an array's length; make it of scalar integer constants");
    int64_t value = (int64_t)constant_extended(spirv, length);
    if (value < 1 && spirv->provisional) /* For example, the workgroup's size over a subgroup's. */
        constant_set(spirv, length, 1);
    else if (value < 1 || value > INT32_MAX)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "with these constants an array has %" PRId64 " elements; it must have "
                         "from 1 to %d",
                         value, INT32_MAX);
    return STATUS_OK;
}

static void size_array(struct id_info *row, const struct id_info *element, uint64_t length)
{
    row->alignment = element->alignment;
    row->bytes = length * round_up(element->bytes, element->alignment);
}

static void size_struct(struct spirv *spirv, const struct instruction *type)
{
    struct id_info *whole = &spirv->ids[type->result];
    for (uint32_t i = 0; i < type->count; i++) {
        const struct id_info *member = &spirv->ids[type->operands[i]];
        whole->alignment = max_u64(whole->alignment, member->alignment);
        whole->bytes = round_up(whole->bytes, member->alignment) + member->bytes;
    }
    whole->bytes = round_up(whole->bytes, whole->alignment);
}

/* A type is declared after its parts. */
enum status spirv_size_types(struct spirv *spirv, struct error *err)
{
    EACH_INSTRUCTION (type, spirv) {
        struct id_info *info = &spirv->ids[type->result];
        const uint32_t *operands = type->operands;
        info->alignment = 1;
        if (type->op == SpvOpTypeBool) {
            info->bytes = info->alignment = sizeof(uint32_t);
        } else if (type->op == SpvOpTypeInt || type->op == SpvOpTypeFloat) {
            info->bytes = info->alignment = operands[0] / 8;
        } else if (type->op == SpvOpTypeVector) {
            size_array(info, &spirv->ids[operands[0]], operands[1]);
            info->alignment *= round_up(operands[1], 2);
        } else if (type->op == SpvOpTypeMatrix) {
            size_array(info, &spirv->ids[operands[0]], operands[1]);
        } else if (type->op == SpvOpTypeArray) {
            TRY(check_length(spirv, operands[1], err));
            size_array(info, &spirv->ids[operands[0]], spirv->ids[operands[1]].value);
        } else if (type->op == SpvOpTypeStruct) {
            size_struct(spirv, type);
        }
        info->bytes = min_u64(info->bytes, 4 * GIB);
    }
    return STATUS_OK;
}
