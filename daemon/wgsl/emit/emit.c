/* Writes the outline of the GLSL: its extensions, its global variables and main. */
#include "wgsl/emit/emit.h"

/* All of these are always enabled, since an unused extension leaves no trace in the SPIR-V. */
static const char *const extensions[] = {
    "EXT_null_initializer",
    "EXT_scalar_block_layout", /* For std430 in uniform blocks. */
    "EXT_shader_16bit_storage",
    "EXT_shader_explicit_arithmetic_types_float16",
    "EXT_shader_subgroup_extended_types_float16",
    "KHR_memory_scope_semantics",
    "KHR_shader_subgroup_arithmetic",
    "KHR_shader_subgroup_ballot",
    "KHR_shader_subgroup_basic",
    "KHR_shader_subgroup_quad",
    "KHR_shader_subgroup_shuffle",
    "KHR_shader_subgroup_shuffle_relative",
    "KHR_shader_subgroup_vote",
};

static const char *block_qualifiers(struct context *cx, const struct entry_point *entry,
                                    const struct decl *decl)
{
    if (decl->reference->space == SPACE_IMMEDIATE)
        return "layout(std430, push_constant) uniform";
    /* Without `coherent`, a barrier need not show one invocation's stores to another. */
    const char *kind = decl->reference->space == SPACE_UNIFORM ? "uniform"
                       : !decl->reference->writable            ? "readonly buffer"
                       : entry->uses_storage_barrier           ? "coherent buffer"
                                                               : "buffer";
    return wgsl_format(cx, "layout(std430, set = %u, binding = %u) %s", decl->group, decl->binding,
                       kind);
}

static void emit_global(struct wgsl_emitter *em, const struct entry_point *entry, struct decl *decl)
{
    struct type *type = decl->type;
    enum address_space space = decl->reference->space;
    const char *name = wgsl_fresh_name(em, 'g');
    if (space == SPACE_PRIVATE) {
        const char *value = decl->initializer ? wgsl_emit_expr(em, decl->initializer)
                                              : wgsl_emit_value(em, wgsl_zero(em->cx, type));
        name = wgsl_emit_variable(em, type, value, true);
    } else if (space == SPACE_WORKGROUP) {
        HEAD(em, "shared %s %s;", wgsl_emit_type(em, type), name);
    } else if (type->kind == TYPE_STRUCT && type->unsized) { /* GLSL has no unsized struct. */
        HEAD(em, "%s B%s %s %s;", block_qualifiers(em->cx, entry, decl), name,
             wgsl_emit_members(em, type), name);
    } else {
        HEAD(em, "%s B%s { %s %s; };", block_qualifiers(em->cx, entry, decl), name,
             wgsl_emit_type(em, type), name);
    }
    decl->place = wgsl_step(em, (struct place){.text = name});
}

static const char *emit_input(struct wgsl_emitter *em, const struct decl *parameter)
{
    const struct decl *group = parameter->type->decl;
    if (!group)
        return parameter->input;
    const char **parts = MAKE(em->cx, const char *, group->parts.count);
    for (size_t i = 0; i < group->parts.count; i++)
        parts[i] = group->parts.items[i]->input;
    return wgsl_emit_constructor(em, parameter->type, parts, group->parts.count);
}

static void emit_main(struct wgsl_emitter *em, const struct entry_point *entry)
{
    CODE(em, "void main() {");
    for (size_t i = 0; i < entry->variables.count; i++)
        emit_global(em, entry, entry->variables.items[i]);
    const decl_list *parameters = &entry->function->parts;
    const char **inputs = MAKE(em->cx, const char *, parameters->count);
    for (size_t i = 0; i < parameters->count; i++)
        inputs[i] = emit_input(em, parameters->items[i]);
    wgsl_emit_call(em, entry->function, (struct operand_texts){.texts = inputs});
    CODE(em, "}");
}

const char *wgsl_emit(struct context *cx, const struct entry_point *entry)
{
    struct wgsl_emitter em = {.cx = cx};
    HEAD(&em, "#version 450");
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        HEAD(&em, "#extension GL_%s : require", extensions[i]);
    HEAD(&em, "layout(local_size_x = %u, local_size_y = %u, local_size_z = %u) in;",
         entry->workgroup_size[0], entry->workgroup_size[1], entry->workgroup_size[2]);

    emit_main(&em, entry);
    for (size_t i = 0; i < em.instances.count; i++) /* Each may queue more. */
        wgsl_emit_instance(&em, em.instances.items[i]);
    return wgsl_format(cx, "%s\n%s\n", wgsl_join(cx, em.head.items, em.head.count, "\n"),
                       wgsl_join(cx, em.code.items, em.code.count, "\n"));
}
