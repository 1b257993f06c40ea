/* Finds each parameter's operand, and converts it. */
#include "plan/call.h"

#include <string.h>

#include "base/containers/table.h"
#include "proto/text/name.h"

enum status call_convert(const struct parameter *parameter, const struct operand *operand,
                         struct arena *arena, struct call_arg *out, struct error *err)
{
    *out = (struct call_arg){.tensor = operand->tensor};
    if (operand->kind == OPERAND_NAME) {
        out->buffer = operand->name;
        if (!name_is_temporary(operand->name))
            return STATUS_OK;
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the argument \"%s\" names the temporary \"%s\"; give %s", parameter->name,
                         operand->name,
                         parameter->output ? "the name of a buffer, with no leading _"
                                           : "numbers, a tensor object or the name of a buffer");
    }
    if (parameter->output)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "the argument \"%s\" is an output; give the name of the buffer to write",
                         parameter->name);
    if (operand->kind == OPERAND_TENSOR)
        return STATUS_OK;
    const struct array_type type = {parameter->dtype, operand->tensor.type.shape};
    out->tensor = (struct tensor){.type = type, .data = arena_alloc(arena, array_bytes(&type), 1)};
    if (tensor_convert_exact(out->tensor.data, type.dtype, &operand->tensor, err) != STATUS_OK)
        return error_set(err, err->status, "the argument \"%s\": %s", parameter->name, err->detail);
    return STATUS_OK;
}

static enum status refuse_unknown(const struct program *program, const char *key,
                                  struct arena *arena, struct error *err)
{
    size_t count = program->parameter_count;
    const char **names = ARENA_NEW(arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        names[i] = program->parameters[i].name;
    err->status = error_set(err, STATUS_BAD_REQUEST, "unknown argument \"%s\"; %s", key,
                            count ? name_hint(key, names, count).chars : "the program takes none");
    return error_within(err, "/args/%s", key);
}

/* Sets each parameter's entry of `operands`, if it is given. */
static enum status sort_operands(const struct program *program, const struct inputs *given,
                                 struct arena *arena, const struct operand **operands,
                                 struct error *err)
{
    struct table places = {0};
    for (size_t i = 0; i < program->parameter_count; i++) {
        const char *name = program->parameters[i].name;
        table_insert(&places, name, strlen(name), (void *)&operands[i]);
    }
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < given->operands.count; i++) {
        const char *key = given->keys[i];
        const struct operand **place =
            (const struct operand **)table_find(&places, key, strlen(key));
        if (place)
            *place = &given->operands.items[i];
        else
            status = refuse_unknown(program, key, arena, err);
    }
    table_free(&places);
    return status;
}

enum status call_match(const struct program *program, const struct inputs *given,
                       struct arena *arena, struct call_arg **out, struct error *err)
{
    size_t count = program->parameter_count;
    const struct operand **operands = ARENA_NEW(arena, const struct operand *, count);
    if (given)
        TRY(sort_operands(program, given, arena, operands, err));
    *out = ARENA_NEW(arena, struct call_arg, count);
    for (size_t i = 0; i < count; i++) {
        const struct parameter *parameter = &program->parameters[i];
        const struct operand *operand = operands[i];
        if (!operand && parameter->fallback) {
            (*out)[i] = *parameter->fallback;
            continue;
        }
        err->status = operand ? call_convert(parameter, operand, arena, &(*out)[i], err)
                              : error_set(err, STATUS_BAD_REQUEST,
                                          "the argument \"%s\" is missing, and has no default; "
                                          "give it in \"args\"",
                                          parameter->name);
        if (err->status != STATUS_OK)
            return error_within(err, "/args/%s", parameter->name);
    }
    return STATUS_OK;
}

struct call_arg call_arg_keep(const struct call_arg *arg, struct arena *arena)
{
    if (arg->borrowed)
        return *arg;
    if (arg->buffer)
        return (struct call_arg){.buffer = arena_string(arena, arg->buffer)};
    const struct array_type *type = &arg->tensor.type;
    return (struct call_arg){
        .tensor = {.type = *type, .data = arena_copy(arena, arg->tensor.data, array_bytes(type))}};
}

int call_batch_axis(const struct program *program, const struct parameter *parameter)
{
    const struct integers *shape = &parameter->shape;
    for (size_t i = 0; program->batch && shape->words && i < shape->count; i++)
        if (shape->words[i] && !strcmp(shape->words[i], program->batch))
            return (int)i;
    return -1;
}
