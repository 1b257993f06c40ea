/* Writes calls, and each function once for every choice of paths that its pointers are given. */
#include <string.h>

#include "wgsl/emit/emit.h"

/* What a call and its function's signature list, side by side. */
struct passing {
    line_list arguments, parameters;
};

/* Passes a pointer's indices, and gives the path as the function will see it. */
static const struct place *pass_place(struct emitter *em, const struct place *place,
                                      struct passing *passing)
{
    if (!place->parent)
        return place;
    struct place step = *place;
    step.parent = pass_place(em, place->parent, passing);
    if (step.is_index) {
        step.text = wgsl_format(em->cx, "i%zu", passing->parameters.count);
        step.pinned = true;
        APPEND(em->cx, &passing->arguments, wgsl_format(em->cx, "int(%s)", place->text));
        APPEND(em->cx, &passing->parameters, wgsl_format(em->cx, "int %s", step.text));
    }
    return wgsl_step(em, step);
}

/* Queues the instance to be written, unless one like it already is. */
static const struct instance *find_instance(struct emitter *em, struct instance wanted,
                                            const line_list *parameters)
{
    struct decl *function = wanted.function;
    line_list paths = {0};
    APPEND(em->cx, &paths, function->name->text);
    for (size_t i = 0; i < function->parts.count; i++)
        if (wanted.places[i])
            APPEND(em->cx, &paths, wgsl_place_text(em, wanted.places[i]));
    const char *key = wgsl_join(em->cx, paths.items, paths.count, " ");
    struct instance *instance = table_find(&em->cx->instances, key, strlen(key));
    if (instance)
        return instance;

    wanted.name = wgsl_fresh_name(em, 'f');
    wanted.signature = wgsl_format(
        em->cx, "%s %s(%s)", function->type ? wgsl_emit_type(em, function->type) : "void",
        wanted.name, wgsl_join(em->cx, parameters->items, parameters->count, ", "));
    HEAD(em, "%s;", wanted.signature);
    instance = arena_copy(&em->cx->arena, &wanted, sizeof wanted);
    table_insert(&em->cx->instances, key, strlen(key), instance);
    APPEND(em->cx, &em->instances, instance);
    return instance;
}

const char *wgsl_emit_call(struct emitter *em, struct decl *function, struct operands arguments)
{
    struct passing passing = {0};
    struct instance wanted = {.function = function,
                              .places = MAKE(em->cx, const struct place *, function->parts.count)};
    for (size_t i = 0; i < function->parts.count; i++) {
        struct type *type = function->parts.items[i]->type;
        if (type->kind == TYPE_POINTER) {
            wanted.places[i] = pass_place(em, arguments.places[i], &passing);
        } else {
            APPEND(em->cx, &passing.arguments, arguments.texts[i]);
            APPEND(em->cx, &passing.parameters,
                   wgsl_format(em->cx, "%s a%zu", wgsl_emit_type(em, type), i));
        }
    }
    const char *call =
        wgsl_format(em->cx, "%s(%s)", find_instance(em, wanted, &passing.parameters)->name,
                    wgsl_join(em->cx, passing.arguments.items, passing.arguments.count, ", "));
    if (function->type)
        return wgsl_emit_variable(em, function->type, call, false);
    CODE(em, "%s;", call);
    return "";
}

void wgsl_emit_instance(struct emitter *em, const struct instance *instance)
{
    const decl_list *parameters = &instance->function->parts;
    for (size_t i = 0; i < parameters->count; i++) {
        parameters->items[i]->glsl = wgsl_format(em->cx, "a%zu", i);
        parameters->items[i]->place = instance->places[i];
    }
    CODE(em, "%s {", instance->signature);
    wgsl_emit_children(em, instance->function->body);
    CODE(em, "}");
}
