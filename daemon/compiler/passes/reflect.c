/* Reads the bindings and the push block, with their layouts, from the module's decorations. */
#include <stdlib.h>

#include "base/system/numeric.h"
#include "compiler/passes/passes.h"
#include "compiler/spirv/constants.h"

struct reflector {
    const struct spirv *spirv;
    size_t parts;
    const char *problem; /* Once this is set, the remaining types are left empty. */
};

/* A matrix takes its layout from the struct member that it is in. */
struct type_context {
    size_t depth;
    uint32_t matrix_stride;
    bool row_major;
};

static uint32_t decorated(const struct spirv *spirv, uint32_t id, uint32_t member,
                          SpvDecoration decoration)
{
    const uint32_t *operands = spirv_decoration(spirv, id, member, decoration);
    return operands ? *operands : 0;
}

static struct data_type *new_type(struct reflector *r, struct data_type type, uint64_t size)
{
    if (size > UINT32_MAX)
        r->problem = "takes 4 GiB or more";
    if (++r->parts > MAX_TYPE_PARTS)
        r->problem = "has too many fields";
    type.size = (uint32_t)size;
    return arena_copy(r->spirv->arena, &type, sizeof type);
}

static const struct data_type *new_array(struct reflector *r, const struct data_type *element,
                                         uint32_t count, uint32_t stride)
{
    if (stride == 0)
        r->problem = "has an array with no stride";
    struct data_type array = {
        .kind = DATA_ARRAY, .element = element, .count = count, .stride = stride};
    return new_type(r, array, count ? (count - 1ULL) * stride + element->size : 0);
}

static const struct data_type *describe(struct reflector *r, uint32_t id,
                                        struct type_context context);

static const struct data_type *describe_matrix(struct reflector *r, const struct instruction *type,
                                               struct type_context context)
{
    const struct instruction *column = spirv_definition(r->spirv, type->operands[0]);
    context.depth++;
    const struct data_type *scalar = describe(r, column->operands[0], context);
    uint32_t down = context.row_major ? context.matrix_stride : scalar->size;
    uint32_t across = context.row_major ? scalar->size : context.matrix_stride;
    return new_array(r, new_array(r, scalar, column->operands[1], down), type->operands[1], across);
}

static const struct data_type *describe_struct(struct reflector *r, const struct instruction *type,
                                               struct type_context context)
{
    const struct spirv *spirv = r->spirv;
    struct data_member *members = ARENA_NEW(spirv->arena, struct data_member, type->count);
    uint64_t size = 0;
    for (uint32_t i = 0; i < type->count && !r->problem; i++) {
        context.matrix_stride = decorated(spirv, type->result, i, SpvDecorationMatrixStride);
        context.row_major = spirv_decoration(spirv, type->result, i, SpvDecorationRowMajor);
        members[i] = (struct data_member){
            .name = spirv_name(spirv, type->result, i),
            .offset = decorated(spirv, type->result, i, SpvDecorationOffset),
            .type = describe(r, type->operands[i], context),
        };
        size = max_u64(size, (uint64_t)members[i].offset + members[i].type->size);
    }
    return new_type(
        r, (struct data_type){.kind = DATA_STRUCT, .members = members, .count = type->count}, size);
}

static const struct data_type *describe(struct reflector *r, uint32_t id,
                                        struct type_context context)
{
    const struct spirv *spirv = r->spirv;
    const struct instruction *type = spirv_definition(spirv, id);
    if (++context.depth > MAX_TYPE_DEPTH)
        r->problem = "is nested too deeply";
    if (r->problem)
        return new_type(r, (struct data_type){0}, 0);

    if (type->op == SpvOpTypeStruct)
        return describe_struct(r, type, context);
    if (type->op == SpvOpTypeMatrix)
        return describe_matrix(r, type, context);
    if (type->op == SpvOpTypeVector) {
        const struct data_type *scalar = describe(r, type->operands[0], context);
        return new_array(r, scalar, type->operands[1], scalar->size);
    }
    if (type->op == SpvOpTypeArray || type->op == SpvOpTypeRuntimeArray) {
        uint64_t count = type->op == SpvOpTypeArray ? spirv->ids[type->operands[1]].value : 0;
        return new_array(r, describe(r, type->operands[0], context), (uint32_t)count,
                         decorated(spirv, id, WHOLE, SpvDecorationArrayStride));
    }
    enum dtype dtype = constant_dtype(type);
    if (dtype == DTYPE_NONE || dtype == DTYPE_BOOL)
        r->problem = "holds something other than numbers";
    return new_type(r, (struct data_type){.dtype = dtype}, spirv->ids[id].bytes);
}

static const char *name_of(const struct spirv *spirv, uint32_t variable)
{
    const char *name = spirv_name(spirv, variable, WHOLE);
    return *name ? name : spirv_name(spirv, spirv_pointee(spirv, variable)->result, WHOLE);
}

static enum status describe_block(struct reflector *r, uint32_t variable,
                                  const struct data_type **out, struct error *err)
{
    const struct instruction *block = spirv_pointee(r->spirv, variable);
    if (block->op == SpvOpTypeStruct)
        *out = describe(r, block->result, (struct type_context){0});
    else
        r->problem = "is an array of bindings; give each buffer a binding of its own";
    if (r->problem)
        return error_set(err, STATUS_UNSUPPORTED, "the block \"%.64s\" %s",
                         name_of(r->spirv, variable), r->problem);
    return STATUS_OK;
}

/* A variable that has a binding. The binding's type is not filled in yet. */
struct binding_candidate {
    struct binding binding;
    uint32_t variable;
    bool used;
};

static struct binding_candidate candidate_of(const struct spirv *spirv,
                                             const struct instruction *variable)
{
    uint32_t id = variable->result;
    bool storage =
        variable->operands[0] == SpvStorageClassStorageBuffer ||
        spirv_decoration(spirv, spirv_pointee(spirv, id)->result, WHOLE, SpvDecorationBufferBlock);
    const struct binding binding = {
        .name = name_of(spirv, id),
        .group = decorated(spirv, id, WHOLE, SpvDecorationDescriptorSet),
        .index = decorated(spirv, id, WHOLE, SpvDecorationBinding),
        .kind = storage ? BINDING_STORAGE : BINDING_UNIFORM,
        .reads = spirv->ids[id].reads,
        .writes = spirv->ids[id].writes,
    };
    return (struct binding_candidate){binding, id, spirv->ids[id].used};
}

static uint64_t slot_of(const struct binding *binding)
{
    return (uint64_t)binding->group << 32 | binding->index;
}

/* Sorts by slot. Among aliases of one slot, a used variable comes first and supplies the type. */
static int by_slot(const void *left, const void *right)
{
    const struct binding_candidate *a = left, *b = right;
    if (slot_of(&a->binding) != slot_of(&b->binding))
        return slot_of(&a->binding) < slot_of(&b->binding) ? -1 : 1;
    if (a->used != b->used)
        return a->used ? -1 : 1;
    return a->variable < b->variable ? -1 : 1;
}

static enum status add_alias(struct binding *binding, const struct binding_candidate *alias,
                             struct error *err)
{
    if (alias->used && alias->binding.kind != binding->kind)
        return error_set(err, STATUS_COMPILE_ERROR,
                         "binding %u of group %u is both a uniform block and a storage buffer",
                         binding->index, binding->group);
    binding->reads |= alias->binding.reads;
    binding->writes |= alias->binding.writes;
    return STATUS_OK;
}

static enum status reflect_bindings(struct reflector *r, struct interface *out, struct error *err)
{
    const struct spirv *spirv = r->spirv;
    ARRAY(struct binding_candidate) all = {0};
    EACH_INSTRUCTION (variable, spirv)
        if (variable->op == SpvOpVariable && spirv_is_binding(variable->operands[0]))
            *ARRAY_PUSH(spirv->arena, &all) = candidate_of(spirv, variable);
    if (all.count > 0)
        qsort(all.items, all.count, sizeof *all.items, by_slot);

    struct binding *bindings = ARENA_NEW(spirv->arena, struct binding, all.count);
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        const struct binding_candidate *next = &all.items[i];
        if (count > 0 && slot_of(&bindings[count - 1]) == slot_of(&next->binding)) {
            TRY(add_alias(&bindings[count - 1], next, err));
        } else {
            bindings[count] = next->binding;
            TRY(describe_block(r, next->variable, &bindings[count++].type, err));
        }
    }
    out->bindings = bindings;
    out->binding_count = count;
    return STATUS_OK;
}

/* Prefers the block that is used, but takes an unused one so that a job may still give its
 * fields. */
static enum status reflect_push(struct reflector *r, struct interface *out, struct error *err)
{
    const struct id_info *ids = r->spirv->ids;
    uint32_t chosen = 0;
    EACH_INSTRUCTION (variable, r->spirv) {
        if (variable->op != SpvOpVariable || variable->operands[0] != SpvStorageClassPushConstant)
            continue;
        if (ids[chosen].used && ids[variable->result].used)
            return error_set(err, STATUS_COMPILE_ERROR,
                             "the kernel uses two blocks of push constants, and may use one");
        if (!chosen || ids[variable->result].used)
            chosen = variable->result;
    }
    return chosen ? describe_block(r, chosen, &out->push, err) : STATUS_OK;
}

enum status spirv_reflect(const struct spirv *spirv, struct interface *out, struct error *err)
{
    struct reflector reflector = {.spirv = spirv};
    TRY(reflect_bindings(&reflector, out, err));
    return reflect_push(&reflector, out, err);
}
