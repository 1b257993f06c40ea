/* Describes what an entry point takes, in the user's names and types. */
#include <string.h>

#include "wgsl/check/entry_point.h"

static enum dtype dtype_of(enum scalar scalar)
{
    static const enum dtype dtypes[SCALAR_END] = {
        [SCALAR_I32] = DTYPE_I32, [SCALAR_U32] = DTYPE_U32,   [SCALAR_F32] = DTYPE_F32,
        [SCALAR_F16] = DTYPE_F16, [SCALAR_BOOL] = DTYPE_BOOL,
    };
    return dtypes[scalar];
}

static const struct data_type *describe(struct arena *arena, struct type *type)
{
    if (type->data)
        return type->data;
    struct data_type *data = ARENA_NEW(arena, struct data_type, 1);
    data->size = type->size;
    if (type->kind == TYPE_SCALAR || type->kind == TYPE_ATOMIC) {
        data->kind = DATA_SCALAR;
        data->dtype = dtype_of(type->scalar);
    } else if (type->kind == TYPE_STRUCT) {
        struct data_member *members = ARENA_NEW(arena, struct data_member, type->count);
        for (size_t i = 0; i < type->count; i++)
            members[i] = (struct data_member){arena_string(arena, type->members[i].name->text),
                                              type->members[i].offset,
                                              describe(arena, type->members[i].type)};
        data->kind = DATA_STRUCT;
        data->members = members;
        data->count = type->count;
    } else {
        data->kind = DATA_ARRAY;
        data->element = describe(arena, type->element);
        data->stride = wgsl_stride(type->element);
        data->count = type->count;
    }
    type->data = data;
    return data;
}

/* Push constants that are not a struct are wrapped in one, as a member with the variable's name. */
static const struct data_type *describe_push(struct arena *arena, const struct decl *decl)
{
    const struct data_type *data = describe(arena, decl->type);
    if (data->kind == DATA_STRUCT)
        return data;
    struct data_member *member = ARENA_NEW(arena, struct data_member, 1);
    *member = (struct data_member){.name = arena_string(arena, decl->name->text), .type = data};
    struct data_type block = {
        .kind = DATA_STRUCT, .size = data->size, .members = member, .count = 1};
    return arena_copy(arena, &block, sizeof block);
}

static void describe_bindings(const decl_list *decls, struct arena *arena, struct interface *out)
{
    struct binding *bindings = ARENA_NEW(arena, struct binding, decls->count);
    for (size_t i = 0; i < decls->count; i++) {
        const struct decl *decl = decls->items[i];
        bindings[i] = (struct binding){
            .name = arena_string(arena, decl->name->text),
            .group = decl->group,
            .index = decl->binding,
            .kind = decl->reference->space == SPACE_UNIFORM ? BINDING_UNIFORM : BINDING_STORAGE,
            .reads = true,
            .writes = decl->reference->writable,
            .type = describe(arena, decl->type),
        };
    }
    out->bindings = bindings;
    out->binding_count = decls->count;
}

static void describe_constants(const struct ast_module *module, struct arena *arena,
                               struct wgsl_translation *out)
{
    ARRAY(struct spec_constant) constants = {0};
    for (size_t i = 0; i < module->decls.count; i++) {
        const struct decl *decl = module->decls.items[i];
        if (decl->kind != DECL_OVERRIDE || decl->unsupported)
            continue;
        bool required =
            decl->reached && !decl->value && (!decl->initializer || decl->default_withheld);
        *ARRAY_PUSH(arena, &constants) = (struct spec_constant){
            .name = arena_string(arena, decl->name->text),
            .has_id = wgsl_attribute(decl, "id") != NULL,
            .id = decl->id,
            .dtype = dtype_of(decl->type->scalar),
            .required = required,
            .bits = decl->value ? wgsl_number_bits(decl->type->scalar, decl->value->number) : 0,
        };
        out->incomplete |= required;
    }
    out->interface.constants = constants.items;
    out->interface.constant_count = constants.count;
}

void wgsl_reflect(const struct ast_module *module, const struct entry_point *entry,
                  struct arena *arena, struct wgsl_translation *out)
{
    struct interface *interface = &out->interface;
    interface->entry = arena_string(arena, entry->function->name->text);
    memcpy(interface->workgroup_size, entry->workgroup_size, sizeof interface->workgroup_size);
    interface->push = entry->push ? describe_push(arena, entry->push) : NULL;
    describe_bindings(&entry->bindings, arena, interface);
    describe_constants(module, arena, out);
}
