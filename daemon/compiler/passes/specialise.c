/* Lists the specialisation constants by name, and applies the values that were given. */
#include <stdio.h>
#include <string.h>

#include "base/system/alloc.h"
#include "compiler/passes/passes.h"
#include "compiler/spirv/constants.h"

/* Several instructions may share a SpecId, as a constant and local_size_x_id do in GLSL. */
struct spec {
    uint32_t spec_id;
    uint32_t named_by; /* The id of the instruction that supplies the name and type. */
    const char *name;
    const struct constant_value *given;
};

struct spec_list {
    struct spec *items;
    size_t count;
};

static const uint32_t *spec_id_of(const struct spirv *spirv, const struct instruction *instruction)
{
    SpvOp op = instruction->op;
    if (op != SpvOpSpecConstant && op != SpvOpSpecConstantTrue && op != SpvOpSpecConstantFalse)
        return NULL;
    return spirv_decoration(spirv, instruction->result, WHOLE, SpvDecorationSpecId);
}

static struct spec *find_by_id(const struct spec_list *specs, uint32_t spec_id)
{
    for (size_t i = 0; i < specs->count; i++)
        if (specs->items[i].spec_id == spec_id)
            return &specs->items[i];
    return NULL;
}

static struct spec *find_by_name(const struct spec_list *specs, const char *name)
{
    for (size_t i = 0; i < specs->count; i++)
        if (strcmp(specs->items[i].name, name) == 0)
            return &specs->items[i];
    return NULL;
}

static struct spec_list list_specs(const struct spirv *spirv)
{
    struct spec_list specs = {0};
    EACH_INSTRUCTION (constant, spirv) {
        const uint32_t *spec_id = spec_id_of(spirv, constant);
        if (!spec_id)
            continue;
        struct spec *spec = find_by_id(&specs, *spec_id);
        if (!spec) {
            const char *number = arena_printf(spirv->arena, "%u", *spec_id);
            spec = ARRAY_PUSH(spirv->arena, &specs);
            *spec = (struct spec){*spec_id, constant->result, number, NULL};
        }
        const char *name = spirv_name(spirv, constant->result, WHOLE);
        if (*name && !find_by_name(&specs, name)) {
            spec->named_by = constant->result;
            spec->name = name;
        }
    }
    return specs;
}

static enum status refuse_name(const struct spec_list *specs, const char *name, struct error *err)
{
    struct text names = {0};
    for (size_t i = 0; i < specs->count; i++)
        text_printf(&names, "%s%.64s", i ? ", " : "", specs->items[i].name);
    enum status status =
        error_set(err, STATUS_INVALID_ARGUMENT, "the kernel has no constant \"%.64s\"; it has %s",
                  name, specs->count ? alloc_checked_text(&names) : "none");
    text_free(&names);
    return status;
}

struct workgroup {
    uint32_t size[3];
    uint32_t ids[3]; /* Of the constants that give it; 0 for a literal. */
};

static bool read_size(const struct spirv *spirv, const uint32_t ids[3], struct workgroup *out)
{
    for (size_t axis = 0; axis < 3; axis++) {
        if (!spirv->ids[ids[axis]].known)
            return false;
        out->size[axis] = (uint32_t)spirv->ids[ids[axis]].value;
        out->ids[axis] = ids[axis];
    }
    return true;
}

static bool read_size_from_modes(const struct spirv *spirv, struct workgroup *out)
{
    bool found = false;
    EACH_INSTRUCTION (mode, spirv) {
        if ((mode->op != SpvOpExecutionMode && mode->op != SpvOpExecutionModeId) ||
            mode->operands[0] != spirv->entry->operands[1])
            continue;
        if (mode->operands[1] == SpvExecutionModeLocalSizeId)
            found = read_size(spirv, &mode->operands[2], out);
        if (mode->operands[1] == SpvExecutionModeLocalSize) {
            memcpy(out->size, &mode->operands[2], sizeof out->size);
            found = true;
        }
    }
    return found;
}

/* A constant marked as the WorkgroupSize overrides the entry point's own. */
static bool read_workgroup_size(const struct spirv *spirv, struct workgroup *out)
{
    bool found = read_size_from_modes(spirv, out);
    EACH_INSTRUCTION (annotation, spirv) {
        if (annotation->op != SpvOpDecorate || annotation->operands[1] != SpvDecorationBuiltIn ||
            annotation->operands[2] != SpvBuiltInWorkgroupSize)
            continue;
        uint32_t parts[3];
        for (uint32_t axis = 0; axis < 3; axis++)
            parts[axis] = constant_part(spirv, annotation->operands[0], axis);
        found = read_size(spirv, parts, out);
    }
    return found;
}

/* GLSL gives local_size_x_id the value 1 if the source has no default for it. */
static bool lacks_a_size(const struct spirv *spirv, const struct spec_list *specs,
                         const struct workgroup *workgroup)
{
    for (size_t axis = 0; axis < 3; axis++) {
        uint32_t id = workgroup->ids[axis];
        const uint32_t *spec_id = id ? spec_id_of(spirv, spirv_definition(spirv, id)) : NULL;
        const struct spec *spec = spec_id ? find_by_id(specs, *spec_id) : NULL;
        if (spec && !spec->given && workgroup->size[axis] == 1)
            return true;
    }
    return false;
}

enum status spirv_specialise(struct spirv *spirv, const struct module_source *source,
                             struct interface *out, struct error *err)
{
    const struct constant_value *values = source->constants;
    struct spec_list specs = list_specs(spirv);
    for (size_t i = 0; i < source->constant_count; i++) {
        struct spec *spec = find_by_name(&specs, values[i].name);
        if (!spec)
            return refuse_name(&specs, values[i].name, err);
        spec->given = &values[i];
    }
    EACH_INSTRUCTION (instruction, spirv) {
        const uint32_t *spec_id = spec_id_of(spirv, instruction);
        const struct spec *spec = spec_id ? find_by_id(&specs, *spec_id) : NULL;
        if (spec && spec->given)
            constant_set(spirv, instruction->result, spec->given->bits);
        else
            constant_evaluate(spirv, instruction);
    }

    struct spec_constant *constants = ARENA_NEW(spirv->arena, struct spec_constant, specs.count);
    for (size_t i = 0; i < specs.count; i++) {
        uint32_t id = specs.items[i].named_by;
        constants[i] = (struct spec_constant){.name = specs.items[i].name,
                                              .has_id = true,
                                              .id = specs.items[i].spec_id,
                                              .dtype = constant_dtype(spirv_type_of(spirv, id)),
                                              .bits = spirv->ids[id].value};
    }
    out->constants = constants;
    out->constant_count = specs.count;
    struct workgroup workgroup = {0};
    if (!read_workgroup_size(spirv, &workgroup))
        return error_set(err, STATUS_UNSUPPORTED,
                         "cannot work out the workgroup size; make it of scalar integer constants");
    memcpy(out->workgroup_size, workgroup.size, sizeof workgroup.size);
    spirv->provisional = source->goal != MODULE_TO_RUN && lacks_a_size(spirv, &specs, &workgroup);
    return STATUS_OK;
}
