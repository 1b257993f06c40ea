/* Checks what only an entry point has: its workgroup size and its inputs. */
#include <string.h>

#include "wgsl/check/check.h"

#define FLAT(id, size) "(" id ".x + " size ".x * (" id ".y + " size ".y * " id ".z))"

/* The built-in inputs. Each is a u32, or a vector of `count` of them. */
static const struct {
    const char *name;
    uint32_t count;
    const char *glsl;
} inputs[] = {
    {"global_invocation_id", 3, "gl_GlobalInvocationID"},
    {"global_invocation_index", 1,
     FLAT("gl_GlobalInvocationID", "(gl_NumWorkGroups * gl_WorkGroupSize)")},
    {"local_invocation_id", 3, "gl_LocalInvocationID"},
    {"local_invocation_index", 1, "gl_LocalInvocationIndex"},
    {"num_subgroups", 1, "gl_NumSubgroups"},
    {"num_workgroups", 3, "gl_NumWorkGroups"},
    {"subgroup_id", 1, "gl_SubgroupID"},
    {"subgroup_invocation_id", 1, "gl_SubgroupInvocationID"},
    {"subgroup_size", 1, "gl_SubgroupSize"},
    {"workgroup_id", 3, "gl_WorkGroupID"},
    {"workgroup_index", 1, FLAT("gl_WorkGroupID", "gl_NumWorkGroups")},
};

static void check_input(struct wgsl_checker *c, struct decl *decl, unsigned *seen)
{
    const struct attribute *builtin = wgsl_attribute(decl, "builtin");
    if (!builtin)
        FAIL(c->cx, decl->at, "'%s' is an input of a compute shader, so it needs @builtin",
             decl->name->text);
    const struct ast_expr *word = builtin->arguments.items[0];
    const char *name = word->kind == EXPR_NAME ? word->name->text : "";
    size_t i = 0;
    while (i < COUNT_OF(inputs) && strcmp(inputs[i].name, name) != 0)
        i++;
    if (i == COUNT_OF(inputs))
        FAIL(c->cx, word->at, "a compute shader has no built-in value '%s'", name);

    const struct type *type = wgsl_numeric_type(c->cx, SCALAR_U32, 1, inputs[i].count);
    if (decl->type != type)
        FAIL(c->cx, decl->written_type->at, "%s is %s, not %s", name, type->name, decl->type->name);
    if (*seen >> i & 1)
        FAIL(c->cx, word->at, "%s is taken twice", name);
    *seen |= 1U << i;
    decl->input = inputs[i].glsl;
}

void wgsl_check_stage(struct wgsl_checker *c, struct decl *function)
{
    const struct attribute *size = wgsl_attribute(function, "workgroup_size");
    if (!wgsl_attribute(function, "compute")) {
        if (size)
            FAIL(c->cx, size->at, "@workgroup_size needs @compute beside it");
        return;
    }
    if (wgsl_attribute(function, "vertex") || wgsl_attribute(function, "fragment"))
        FAIL(c->cx, function->at, "an entry point is for one stage only");
    if (!size)
        FAIL(c->cx, function->at, "a compute shader needs @workgroup_size");
    if (function->type)
        FAIL(c->cx, function->written_type->at, "a compute shader cannot return anything");
    for (size_t i = 0; i < size->arguments.count; i++)
        wgsl_check_count(c, size->arguments.items[i], "a workgroup's size");

    unsigned seen = 0;
    for (size_t i = 0; i < function->parts.count; i++) {
        struct decl *parameter = function->parts.items[i];
        const struct decl *group = parameter->type->decl;
        if (!group)
            check_input(c, parameter, &seen);
        for (size_t j = 0; group && j < group->parts.count; j++)
            check_input(c, group->parts.items[j], &seen);
    }
    const struct attribute *subgroup = wgsl_attribute(function, "subgroup_size");
    if (subgroup)
        FAIL_AS(c->cx, STATUS_UNSUPPORTED, subgroup->at,
                "@subgroup_size is not supported; read @builtin(subgroup_size) instead");
}
