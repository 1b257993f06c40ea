/* Checks one declaration, of any kind and in any scope. */
#include <string.h>

#include "wgsl/check/check.h"

/* Takes the written type, or else the initializer's. */
static void check_type_and_value(struct wgsl_checker *c, struct decl *decl)
{
    struct ast_expr *value = decl->initializer;
    if (decl->written_type) {
        decl->type = wgsl_check_type(c, decl->written_type);
        if (value)
            wgsl_check_as(c, value, decl->type);
    } else {
        wgsl_check_value(c, value);
        decl->type = decl->kind == DECL_CONST ? value->type : wgsl_concretize(c, value);
    }
}

static void check_override(struct wgsl_checker *c, struct decl *decl)
{
    check_type_and_value(c, decl);
    if (decl->type->kind != TYPE_SCALAR)
        FAIL(c->cx, decl->at, "an override must be a scalar, not %s", decl->type->name);
    if (decl->initializer)
        wgsl_require_stage(c, decl->initializer, STAGE_OVERRIDE, "an override's default");
    if (decl->initializer && !decl->default_withheld) {
        decl->value = decl->initializer->value;
        decl->fault = decl->initializer->fault;
    }
    for (size_t i = 0; i < c->params->constant_count; i++) {
        const struct constant_value *given = &c->params->constants[i];
        if (strcmp(given->name, decl->name->text) != 0)
            continue;
        union numeric number = wgsl_number_from_bits(decl->type->scalar, (uint32_t)given->bits);
        decl->value = wgsl_value_of(c->cx, decl->type, &number);
        decl->fault = NULL;
        if (!decl->value)
            FAIL_AS(c->cx, STATUS_INVALID_ARGUMENT, NOWHERE,
                    "the constant '%s' is %f, and WGSL needs it finite", given->name, number.f);
    }
}

static void check_binding(struct wgsl_checker *c, struct decl *decl)
{
    const struct attribute *group = wgsl_attribute(decl, "group");
    const struct attribute *binding = wgsl_attribute(decl, "binding");
    if (!wgsl_is_buffer(decl)) {
        if (group || binding)
            FAIL(c->cx, decl->at, "only uniform and storage variables have @group and @binding");
        return;
    }
    if (!group || !binding)
        FAIL(c->cx, decl->at, "'%s' needs both @group and @binding", decl->name->text);
    decl->group = wgsl_check_number(c, group->arguments.items[0], "@group", 0, INT32_MAX);
    decl->binding = wgsl_check_number(c, binding->arguments.items[0], "@binding", 0, INT32_MAX);
}

static void check_variable(struct wgsl_checker *c, struct decl *decl)
{
    check_type_and_value(c, decl);
    const expr_list *list = &decl->templates;
    if (list->count > 2)
        FAIL(c->cx, list->items[2]->at, "'var' takes only an address space and an access mode");
    enum address_space space =
        list->count > 0 ? wgsl_check_space(c, list->items[0]) : SPACE_FUNCTION;
    if (c->scope == 0 && space == SPACE_FUNCTION)
        FAIL(c->cx, decl->at,
             "outside a function, a variable needs an address space, as in var<private>");
    if (c->scope > 0 && space != SPACE_FUNCTION)
        FAIL(c->cx, decl->at, "a %s variable must be declared outside functions",
             wgsl_space_name(space));
    decl->reference =
        wgsl_check_pointer(c, decl->at, space, decl->type, list->count > 1 ? list->items[1] : NULL);

    if (decl->initializer && space == SPACE_PRIVATE)
        wgsl_require_stage(c, decl->initializer, STAGE_OVERRIDE,
                           "a private variable's first value");
    else if (decl->initializer && space != SPACE_FUNCTION)
        FAIL(c->cx, decl->at, "a %s variable cannot have an initializer", wgsl_space_name(space));
    check_binding(c, decl);
}

static struct member check_member(struct wgsl_checker *c, struct decl *decl, bool last)
{
    struct type *type = decl->type = wgsl_check_type(c, decl->written_type);
    if (type->kind == TYPE_POINTER || type->length || (type->unsized && type->kind == TYPE_STRUCT))
        FAIL(c->cx, decl->written_type->at, "a member cannot be of type %s", type->name);
    if (type->unsized && !last)
        FAIL(c->cx, decl->at, "an array of no fixed length must be the last member");

    struct member member = {
        .name = decl->name, .type = type, .align = type->align, .size = type->size};
    const struct attribute *align = wgsl_attribute(decl, "align");
    if (align) {
        member.align =
            wgsl_check_number(c, align->arguments.items[0], "@align", type->align, INT32_MAX);
        if (member.align & (member.align - 1))
            FAIL(c->cx, align->at, "@align is %u, and must be a power of two", member.align);
    }
    const struct attribute *size = wgsl_attribute(decl, "size");
    if (size && type->unsized)
        FAIL(c->cx, size->at, "an array of no fixed length cannot have @size");
    if (size)
        member.size =
            wgsl_check_number(c, size->arguments.items[0], "@size", type->size, INT32_MAX);
    return member;
}

static void check_struct(struct wgsl_checker *c, struct decl *decl)
{
    uint32_t count = (uint32_t)decl->parts.count;
    struct member *members = MAKE(c->cx, struct member, count);
    for (size_t i = 0; i < count; i++) {
        struct decl *part = decl->parts.items[i];
        for (size_t j = 0; j < i; j++)
            if (members[j].name == part->name)
                FAIL(c->cx, part->at, "there is already a member '%s'", part->name->text);
        members[i] = check_member(c, part, i + 1 == count);
    }
    decl->type = wgsl_struct_type(c->cx, decl->at, decl->name->text, members, count);
    decl->type->decl = decl;
}

static void check_signature(struct wgsl_checker *c, struct decl *decl)
{
    for (size_t i = 0; i < decl->parts.count; i++) {
        struct decl *parameter = decl->parts.items[i];
        struct type *type = parameter->type = wgsl_check_type(c, parameter->written_type);
        if (!type->constructible && type->kind != TYPE_POINTER)
            FAIL(c->cx, parameter->at, "%s cannot be passed; pass a pointer to it", type->name);
    }
    if (decl->written_type) {
        decl->type = wgsl_check_type(c, decl->written_type);
        if (!decl->type->constructible)
            FAIL(c->cx, decl->written_type->at, "a function cannot return %s", decl->type->name);
    } else if (wgsl_attribute(decl, "must_use")) {
        FAIL(c->cx, decl->at, "@must_use is for a function that returns something");
    }
    wgsl_check_stage(c, decl);
}

static void check_assertion(struct wgsl_checker *c, const struct decl *decl)
{
    wgsl_check_as(c, decl->initializer, wgsl_scalar_type(c->cx, SCALAR_BOOL));
    if (!wgsl_constant(c, decl->initializer, "an assertion")->number.i)
        FAIL(c->cx, decl->at, "this assertion is false");
}

void wgsl_check_decl(struct wgsl_checker *c, struct decl *decl)
{
    switch (decl->kind) {
    case DECL_CONST:
        check_type_and_value(c, decl);
        decl->value = wgsl_constant(c, decl->initializer, "a const's value");
        break;
    case DECL_OVERRIDE:
        check_override(c, decl);
        break;
    case DECL_VAR:
        check_variable(c, decl);
        break;
    case DECL_FUNCTION:
        check_signature(c, decl);
        break;
    case DECL_STRUCT:
        check_struct(c, decl);
        break;
    case DECL_ASSERT:
        check_assertion(c, decl);
        break;
    default:
        check_type_and_value(c, decl);
    }
}
