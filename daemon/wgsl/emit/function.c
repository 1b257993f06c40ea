/* Writes calls, and instantiates each function for each set of paths that its pointers are
 * given. */
#include <string.h>

#include "wgsl/emit/emit.h"

/* A call's arguments, and the matching parameters of the function's signature. */
struct call_lists {
    line_list arguments, parameters;
};

/* Passes a pointer's indices, and gives the path as the function will see it. */
static const struct place *pass_place(struct wgsl_emitter *em, const struct place *place,
                                      struct call_lists *lists)
{
    if (!place->parent)
        return place;
    struct place step = *place;
    step.parent = pass_place(em, place->parent, lists);
    if (step.is_index) {
        step.text = wgsl_format(em->cx, "i%zu", lists->parameters.count);
        step.pinned = true;
        APPEND(em->cx, &lists->arguments, wgsl_format(em->cx, "int(%s)", place->text));
        APPEND(em->cx, &lists->parameters, wgsl_format(em->cx, "int %s", step.text));
    }
    return wgsl_step(em, step);
}

/* Queues the instance to be written, unless one like it already is. */
static const struct function_instance *
find_instance(struct wgsl_emitter *em, struct function_instance wanted, const line_list *parameters)
{
    struct decl *function = wanted.function;
    line_list paths = {0};
    APPEND(em->cx, &paths, function->name->text);
    for (size_t i = 0; i < function->parts.count; i++)
        if (wanted.places[i])
            APPEND(em->cx, &paths, wgsl_place_text(em, wanted.places[i]));
    const char *key = wgsl_join(em->cx, paths.items, paths.count, " ");
    struct function_instance *instance = table_find(&em->cx->instances, key, strlen(key));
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

const char *wgsl_emit_call(struct wgsl_emitter *em, struct decl *function,
                           struct operand_texts arguments)
{
    struct call_lists lists = {0};
    struct function_instance wanted = {
        .function = function, .places = MAKE(em->cx, const struct place *, function->parts.count)};
    for (size_t i = 0; i < function->parts.count; i++) {
        struct type *type = function->parts.items[i]->type;
        if (type->kind == TYPE_POINTER) {
            wanted.places[i] = pass_place(em, arguments.places[i], &lists);
        } else {
            APPEND(em->cx, &lists.arguments, arguments.texts[i]);
            APPEND(em->cx, &lists.parameters,
                   wgsl_format(em->cx, "%s a%zu", wgsl_emit_type(em, type), i));
        }
    }
    const char *call =
        wgsl_format(em->cx, "%s(%s)", find_instance(em, wanted, &lists.parameters)->name,
                    wgsl_join(em->cx, lists.arguments.items, lists.arguments.count, ", "));
    if (function->type)
        return wgsl_emit_variable(em, function->type, call, false);
    CODE(em, "%s;", call);
    return "";
}

void wgsl_emit_instance(struct wgsl_emitter *em, const struct function_instance *instance)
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
