/* Marks the variables that the entry point reaches, and adds up the memory that they take. */
#include <inttypes.h>

#include "base/system/numeric.h"
#include "compiler/passes/passes.h"

/* Vulkan sets no limit, but a GPU reserves this for every thread that it could hold, and a CPU
 * driver puts it on the stack of one of the daemon's threads. */
#define MAX_PRIVATE_BYTES (64 * KIB)
/* A value of this size or less, up to a 4 x 4 matrix, stays in registers. */
enum { SMALL_BYTES = 64 };

/* The variable that an id points into, or NULL. */
static struct id_info *variable_of(const struct spirv *spirv, uint32_t id)
{
    const struct instruction *source = spirv_definition(spirv, id);
    if (!source->type || spirv_type_of(spirv, id)->op != SpvOpTypePointer)
        return NULL;
    while (spirv_derives_pointer(source->op))
        source = spirv_definition(spirv, source->operands[0]);
    return source->op == SpvOpVariable ? &spirv->ids[source->result] : NULL;
}

/* Any other use, such as an atomic or a call, is taken to both read and write. */
static void note_access(struct id_info *variable, SpvOp op, bool first_operand)
{
    variable->used = true;
    if (spirv_derives_pointer(op))
        return;
    bool copies = op == SpvOpCopyMemory;
    bool loads = op == SpvOpLoad || op == SpvOpAtomicLoad || op == SpvOpArrayLength ||
                 (copies && !first_operand);
    bool stores = op == SpvOpStore || op == SpvOpAtomicStore || (copies && first_operand);
    variable->reads |= !stores;
    variable->writes |= !loads;
}

/* A variable that is never written is a table of constants, which threads can share. */
static uint64_t private_bytes(const struct spirv *spirv, uint32_t variable)
{
    uint64_t bytes = spirv->ids[spirv_pointee(spirv, variable)->result].bytes;
    return spirv->ids[variable].writes && bytes > SMALL_BYTES ? bytes : 0;
}

/* The validator has refused recursion. Drivers inline every call, so each has its own variables. */
static uint64_t visit_function(struct spirv *spirv, uint32_t id)
{
    struct id_info *function = &spirv->ids[id];
    if (function->used)
        return function->array_bytes;
    function->used = true;

    const struct instruction *at;
    for (at = function->definition; at->op != SpvOpFunctionEnd; at++) {
        for (uint32_t i = 0; i < at->id_count && !at->debug_only; i++) {
            struct id_info *variable = variable_of(spirv, at->ids[i]);
            if (variable)
                note_access(variable, at->op, i == 0);
        }
    }
    uint64_t bytes = 0;
    for (at = function->definition; at->op != SpvOpFunctionEnd; at++) {
        if (at->op == SpvOpVariable)
            bytes += private_bytes(spirv, at->result);
        else if (at->op == SpvOpFunctionCall)
            bytes += visit_function(spirv, at->operands[0]);
    }
    return function->array_bytes = min_u64(bytes, 4 * GIB);
}

enum status spirv_find_reachable(struct spirv *spirv, struct interface *out, struct error *err)
{
    uint64_t own = visit_function(spirv, spirv->entry->operands[1]);
    uint64_t shared = 0;
    EACH_INSTRUCTION (variable, spirv) {
        if (variable->op != SpvOpVariable || !spirv->ids[variable->result].used)
            continue;
        const struct id_info *type = &spirv->ids[spirv_pointee(spirv, variable->result)->result];
        if (variable->operands[0] == SpvStorageClassWorkgroup)
            shared = round_up(shared, type->alignment) + type->bytes;
        else if (variable->operands[0] == SpvStorageClassPrivate)
            own += private_bytes(spirv, variable->result);
    }
    out->shared_bytes = (uint32_t)min_u64(shared, UINT32_MAX);
    if (own > MAX_PRIVATE_BYTES)
        return error_set(err, STATUS_UNSUPPORTED,
                         "each invocation has %" PRIu64 " bytes of arrays of its own, counting a "
                         "function's at every call; the limit is %" PRIu64 ", so keep large ones "
                         "in a buffer",
                         own, MAX_PRIVATE_BYTES);
    return STATUS_OK;
}
