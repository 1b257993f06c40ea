/* Binds a program's parameters to a call's arguments, and the symbols in their shapes to extents.
 */
#include <inttypes.h>
#include <string.h>

#include "base/system/alloc.h"
#include "plan/ops/checker.h"
#include "proto/text/name.h"

struct symbol {
    uint64_t value;
    const char *parameter; /* The one that bound it. */
};

static struct symbol *find_symbol(const struct checker *checker, const char *word)
{
    return table_find(&checker->symbols, word, strlen(word));
}

uint64_t checker_symbol(const struct checker *checker, const char *word)
{
    return find_symbol(checker, word)->value;
}

bool checker_is_symbol(const struct checker *checker, const char *word)
{
    return find_symbol(checker, word) && !table_find(&checker->parameters, word, strlen(word));
}

enum status checker_check_outputs(struct checker *checker, struct error *err)
{
    const struct program *program = checker->params->program;
    for (size_t i = 0; i < program->parameter_count; i++) {
        const char *name = program->parameters[i].name;
        if (!program->parameters[i].output || checker_name(checker, name)->written)
            continue;
        err->status = error_set(err, STATUS_INVALID_ARGUMENT,
                                "no op writes the output \"%s\"; make it an op's `out`, or take it "
                                "out of \"params\"",
                                name);
        return error_within(err, "/params/%s", name);
    }
    return STATUS_OK;
}

enum status checker_hint_parameter(const struct checker *checker, const char *text,
                                   struct error *err)
{
    const struct program *program = checker->params->program;
    if (err->status != STATUS_NOT_FOUND || checker->lenient || program->parameter_count == 0 ||
        name_is_temporary(text) || table_find(&checker->parameters, text, strlen(text)))
        return err->status;
    const char **names = ARENA_NEW(checker->graph->arena, const char *, program->parameter_count);
    for (size_t i = 0; i < program->parameter_count; i++)
        names[i] = program->parameters[i].name;
    const char *similar = name_similar(text, names, program->parameter_count);
    if (!similar)
        return err->status;
    return error_set(err, STATUS_NOT_FOUND,
                     "there is no parameter or buffer \"%s\"; did you mean \"%s\"?", text, similar);
}

static enum status refuse_shape(const struct parameter *parameter, const struct shape *given,
                                struct error *err)
{
    const struct integers *shape = &parameter->shape;
    struct text wanted = {0};
    for (size_t i = 0; i < shape->count; i++) {
        text_append(&wanted, i > 0 ? ", " : "");
        if (shape->words && shape->words[i])
            text_printf(&wanted, "%.32s", shape->words[i]);
        else
            text_printf(&wanted, "%" PRId64, shape->items[i]);
    }
    enum status status =
        error_set(err, STATUS_SHAPE_MISMATCH, "the argument \"%s\" is %s, and must be [%s]%s",
                  parameter->name, shape_text(given).chars, alloc_checked_text(&wanted),
                  shape->count ? "" : ": one number, since its parameter has no \"shape\"");
    text_free(&wanted);
    return status;
}

static enum status bind_symbol(struct checker *checker, const struct parameter *parameter,
                               const char *word, uint64_t value, struct error *err)
{
    const struct symbol *known = find_symbol(checker, word);
    if (!known)
        table_insert(&checker->symbols, word, strlen(word),
                     arena_copy(checker->graph->arena, &(struct symbol){value, parameter->name},
                                sizeof *known));
    else if (known->value != value)
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "the argument \"%s\" makes %.64s %" PRIu64 ", but \"%s\" has made it "
                         "%" PRIu64 "; a symbol has one value in a call",
                         parameter->name, word, value, known->parameter, known->value);
    return STATUS_OK;
}

static enum status match_type(struct checker *checker, const struct parameter *parameter,
                              const struct array_type *given, struct error *err)
{
    if (given->dtype != parameter->dtype)
        return error_set(err, STATUS_DTYPE_MISMATCH,
                         "the argument \"%s\" is %s, and must be %s; convert it, or give bare "
                         "numbers, which take that dtype",
                         parameter->name, dtype_name(given->dtype), dtype_name(parameter->dtype));
    const struct integers *shape = &parameter->shape;
    if (given->shape.rank != shape->count)
        return refuse_shape(parameter, &given->shape, err);
    for (size_t i = 0; i < shape->count; i++) {
        if (shape->words && shape->words[i])
            TRY(bind_symbol(checker, parameter, shape->words[i], given->shape.dims[i], err));
        else if (given->shape.dims[i] != (uint64_t)shape->items[i])
            return refuse_shape(parameter, &given->shape, err);
    }
    return STATUS_OK;
}

/* A program that is checked with no call has no buffer for it, and writes a temporary instead. */
static void bind_output(struct checker *checker, const struct parameter *parameter,
                        const struct call_arg *arg)
{
    const struct name unnamed = {.text = parameter->name, .temporary = true};
    struct name *name = arg->buffer ? checker_stored_name(checker, arg->buffer)
                                    : arena_copy(checker->graph->arena, &unnamed, sizeof unnamed);
    table_insert(&checker->parameters, parameter->name, strlen(parameter->name), name);
}

static enum status bind_parameter(struct checker *checker, uint32_t index, struct error *err)
{
    const struct parameter *parameter = &checker->params->program->parameters[index];
    const struct call_arg *arg = &checker->params->args[index];
    struct name *name = NULL;
    if (arg->buffer) {
        name = checker_stored_name(checker, arg->buffer);
        if (!name->node && checker_look_up(checker, name, err) != STATUS_OK)
            return error_set(err, err->status, "the argument \"%s\": %s", parameter->name,
                             err->detail);
    } else {
        name = ARENA_NEW(checker->graph->arena, struct name, 1);
        *name = (struct name){.text = parameter->name,
                              .node = graph_constant(checker->graph, &arg->tensor.type, NULL),
                              .temporary = true};
        name->node->parameter = index;
    }
    table_insert(&checker->parameters, parameter->name, strlen(parameter->name), name);
    TRY(match_type(checker, parameter, &name->node->type, err));
    return checker_check_size(checker, &name->node->type, err);
}

enum status checker_bind_parameters(struct checker *checker, struct error *err)
{
    const struct program *program = checker->params->program;
    for (uint32_t i = 0; i < program->parameter_count; i++)
        if (program->parameters[i].output)
            bind_output(checker, &program->parameters[i], &checker->params->args[i]);
        else if (bind_parameter(checker, i, err) != STATUS_OK)
            return error_within(err, "/args/%s", program->parameters[i].name);
    return STATUS_OK;
}

enum status checker_extents(struct checker *checker, const struct integers **extents,
                            struct error *err)
{
    const struct integers *given = *extents;
    if (!given->words)
        return STATUS_OK;
    struct arena *arena = checker->graph->arena;
    int64_t *items = arena_copy(arena, given->items, given->count * sizeof *items);
    for (size_t i = 0; i < given->count; i++) {
        const char *word = given->words[i];
        if (word && !find_symbol(checker, word))
            return error_set(err, STATUS_BAD_REQUEST,
                             "\"%.64s\" is neither an integer nor a symbol; a symbol is a word in "
                             "the shape of one of a program's params",
                             word);
        if (word)
            items[i] = (int64_t)checker_symbol(checker, word);
    }
    *extents =
        arena_copy(arena, &(struct integers){.items = items, .count = given->count}, sizeof *given);
    return STATUS_OK;
}

enum status checker_shape(struct checker *checker, const struct integers *extents,
                          struct shape *out, struct error *err)
{
    TRY(checker_extents(checker, &extents, err));
    return extents_resolve(extents, out, err);
}
