/* Finds the entry point that was asked for, and the globals that it reaches. */
#include "wgsl/check/entry_point.h"

#include <stdlib.h>
#include <string.h>

#include "base/device/caps.h"

static bool is_compute(const struct decl *decl)
{
    return wgsl_attribute(decl, "compute");
}

static bool is_override(const struct decl *decl)
{
    return decl->kind == DECL_OVERRIDE;
}

static decl_list select_decls(struct context *cx, const struct ast_module *module,
                              bool (*wanted)(const struct decl *))
{
    decl_list list = {0};
    for (size_t i = 0; i < module->decls.count; i++)
        if (wanted(module->decls.items[i]))
            APPEND(cx, &list, module->decls.items[i]);
    return list;
}

static const char *names_of(struct context *cx, decl_list list)
{
    const char **names = MAKE(cx, const char *, list.count);
    for (size_t i = 0; i < list.count; i++)
        names[i] = list.items[i]->name->text;
    return list.count > 0 ? wgsl_join(cx, names, list.count, ", ") : "none";
}

static struct decl *global_named(const struct context *cx, const char *text)
{
    const struct symbol *name = table_find(&cx->names, text, strlen(text));
    return name ? name->decl : NULL;
}

static struct decl *choose(struct context *cx, const struct ast_module *module, const char *name)
{
    decl_list computes = select_decls(cx, module, is_compute);
    decl_list entries = computes.count > 0 ? computes : select_decls(cx, module, wgsl_is_entry);
    if (entries.count == 0)
        FAIL(cx, NOWHERE, "there is no entry point; mark a function @compute @workgroup_size(...)");
    if (!name && computes.count > 1)
        FAIL_AS(cx, STATUS_INVALID_ARGUMENT, NOWHERE,
                "there are %zu compute entry points, so name one as `entry`: %s", computes.count,
                names_of(cx, computes));

    struct decl *function = name ? global_named(cx, name) : entries.items[0];
    if (!function || !wgsl_is_entry(function))
        FAIL_AS(cx, STATUS_INVALID_ARGUMENT, NOWHERE,
                "there is no entry point '%.100s'; those for compute are: %s", name,
                names_of(cx, computes));
    if (!is_compute(function))
        FAIL_AS(cx, STATUS_UNSUPPORTED, function->at,
                "'%s' is a render stage, and only @compute entry points are supported",
                function->name->text);
    return function;
}

static void check_constant_names(struct context *cx, const struct ast_module *module,
                                 const struct wgsl_params *params)
{
    for (size_t i = 0; i < params->constant_count; i++) {
        const struct decl *decl = global_named(cx, params->constants[i].name);
        if (!decl || !is_override(decl))
            FAIL_AS(cx, STATUS_INVALID_ARGUMENT, NOWHERE,
                    "there is no override '%.100s'; the shader has: %s", params->constants[i].name,
                    names_of(cx, select_decls(cx, module, is_override)));
    }
}

static void add_variable(struct context *cx, struct entry_point *entry, struct decl *decl)
{
    if (decl->type->length && decl->type->length->fault)
        wgsl_raise(cx, decl->type->length->fault);
    if (decl->group >= MAX_GROUPS || decl->binding >= BINDING_INDEX_END)
        FAIL(cx, decl->at, "'%s' is at @group(%u) @binding(%u), and the last allowed are %d and %d",
             decl->name->text, decl->group, decl->binding, MAX_GROUPS - 1, BINDING_INDEX_END - 1);
    if (decl->reference->space == SPACE_IMMEDIATE) {
        if (entry->push)
            FAIL(cx, decl->at, "an entry point can use one immediate variable, and '%s' is that",
                 entry->push->name->text);
        entry->push = decl;
    }
    APPEND(cx, &entry->variables, decl);
}

static void reach(struct context *cx, struct entry_point *entry, struct decl *decl)
{
    if (decl->reached)
        return;
    if (decl->unsupported)
        wgsl_raise(cx, decl->unsupported);
    decl->reached = true;
    entry->uses_storage_barrier |= decl->uses_storage_barrier;
    wgsl_descend(cx, decl->at);
    for (size_t i = 0; i < decl->uses.count; i++)
        reach(cx, entry, decl->uses.items[i]->decl);
    wgsl_ascend(cx);
    if (decl->kind == DECL_VAR)
        add_variable(cx, entry, decl);
}

static bool same_place(const struct decl *a, const struct decl *b)
{
    return a->group == b->group && a->binding == b->binding;
}

/* Sorts by group and binding. Within one slot, the variables that are used come first. */
static int compare_bindings(const void *left, const void *right)
{
    const struct decl *a = *(struct decl *const *)left;
    const struct decl *b = *(struct decl *const *)right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    if (a->binding != b->binding)
        return a->binding < b->binding ? -1 : 1;
    if (a->reached != b->reached)
        return a->reached ? -1 : 1;
    return (a->at > b->at) - (a->at < b->at);
}

static decl_list list_bindings(struct context *cx, const struct ast_module *module)
{
    decl_list all = select_decls(cx, module, wgsl_is_buffer);
    if (all.count > 0)
        qsort(all.items, all.count, sizeof(struct decl *), compare_bindings);

    decl_list kept = {0};
    for (size_t i = 0; i < all.count; i++) {
        struct decl *decl = all.items[i];
        bool follows = i > 0 && same_place(decl, all.items[i - 1]);
        bool leads = i + 1 < all.count && same_place(decl, all.items[i + 1]);
        if (follows && decl->reached)
            FAIL(cx, decl->at, "'%s' and '%s' are both used, and both at @group(%u) @binding(%u)",
                 all.items[i - 1]->name->text, decl->name->text, decl->group, decl->binding);
        if (decl->reached || (!follows && !leads && !decl->unsupported))
            APPEND(cx, &kept, decl);
    }
    return kept;
}

struct entry_point wgsl_find_entry(struct context *cx, const struct ast_module *module,
                                   const struct wgsl_params *params)
{
    struct entry_point entry = {.function = choose(cx, module, params->entry),
                                .workgroup_size = {1, 1, 1}};
    check_constant_names(cx, module, params);
    reach(cx, &entry, entry.function);
    entry.bindings = list_bindings(cx, module);

    const expr_list *sizes = &wgsl_attribute(entry.function, "workgroup_size")->arguments;
    for (size_t i = 0; i < sizes->count; i++) {
        if (sizes->items[i]->fault)
            wgsl_raise(cx, sizes->items[i]->fault);
        if (sizes->items[i]->value)
            entry.workgroup_size[i] = (uint32_t)sizes->items[i]->value->number.i;
    }
    return entry;
}
