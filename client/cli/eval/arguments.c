/* Matches the arguments of a call in gpuctl eval to its parameters, and reads them. */
#include "cli/eval/arguments.h"

#include <string.h>

#include "cli/io/need.h"
#include "proto/text/text.h"

struct reader {
    struct eval_writer *writer;
    const struct expr_node *call;
    const struct eval_parameter *parameters;
    size_t count;
};

static enum status misused(const struct reader *reader, unsigned column, const char *fault)
{
    struct text form = {0};
    for (size_t i = 0; i < reader->count; i++) {
        const struct eval_parameter *parameter = &reader->parameters[i];
        bool is_plain = parameter->required && parameter->type == PARAMETER_ARRAY;
        text_printf(&form, "%s%s%s", i > 0 ? ", " : "", parameter->keyword, is_plain ? "" : "=");
    }
    need_memory(!form.failed);
    enum status status =
        expr_error(reader->writer->err, STATUS_INVALID_ARGUMENT, column, "%s; the form is %s(%s)",
                   fault, reader->call->name, form.chars);
    text_free(&form);
    return status;
}

/* Gives each parameter its node, or NULL if it is left out. */
static enum status match(const struct reader *reader, unsigned positional,
                         const struct expr_node **out)
{
    const struct expr_node *call = reader->call, *nodes = reader->writer->nodes;
    if (call->arg_count == 0 || nodes[call->args[0]].keyword)
        return misused(reader, call->column, "the array comes first, with no keyword");
    for (unsigned position = 0; position < call->arg_count; position++) {
        const struct expr_node *arg = &nodes[call->args[position]];
        size_t index = !arg->keyword && position < positional ? position : reader->count;
        for (size_t i = 0; arg->keyword && i < reader->count; i++)
            index = strcmp(arg->keyword, reader->parameters[i].keyword) == 0 ? i : index;
        if (index == reader->count)
            return misused(reader, arg->column,
                           arg->keyword ? "unknown keyword" : "this argument needs a keyword");
        if (out[index])
            return misused(reader, arg->column, "this argument was already given");
        out[index] = arg;
    }
    return STATUS_OK;
}

static bool read_integers(const struct expr_node *nodes, const struct expr_node *node,
                          struct eval_argument *out)
{
    bool is_list = node->kind == EXPR_LIST;
    out->integers = (gpuserve_integers){is_list ? node->arg_count : 1, out->items};
    for (size_t i = 0; i < out->integers.count; i++)
        if (!node_read_integer(is_list ? &nodes[node->args[i]] : node, &out->items[i]))
            return false;
    return true;
}

/* For every type but an array. Returns false if the node is not one of that type. */
static bool read_literal(const struct expr_node *nodes, const struct expr_node *node,
                         enum parameter_type type, struct eval_argument *out)
{
    const struct number *number = &node->number;
    switch (type) {
    case PARAMETER_NUMBER:
        out->number.real = number->dtype == DTYPE_F64 ? &number->value.f64 : NULL;
        out->number.integer = number->dtype == DTYPE_I64 ? &number->value.i64 : NULL;
        return out->number.real || out->number.integer;
    case PARAMETER_FLAG:
        out->flag = number->dtype == DTYPE_BOOL && number->value.boolean;
        return number->dtype == DTYPE_BOOL;
    case PARAMETER_WORD:
        out->word = node->name;
        return node->kind == EXPR_WORD;
    default:
        return (type == PARAMETER_INTEGERS || node->kind != EXPR_LIST) &&
               read_integers(nodes, node, out);
    }
}

static enum status read_argument(const struct reader *reader,
                                 const struct eval_parameter *parameter,
                                 const struct expr_node *node, struct eval_argument *out)
{
    static const char *const needs[] = {
        [PARAMETER_ARRAY] = "given, as an array",
        [PARAMETER_INTEGERS] = "written out: an integer, a list of them, or None",
        [PARAMETER_AXIS] = "written out, as an integer",
        [PARAMETER_INTEGER] = "written out, as an integer",
        [PARAMETER_NUMBER] = "written out, as a number",
        [PARAMETER_FLAG] = "written out: True or False",
        [PARAMETER_WORD] = "written out, as a word in quotes",
    };
    struct eval_writer *writer = reader->writer;
    out->given = node && !node_is_none(node);
    if (node && !out->given && parameter->type == PARAMETER_AXIS)
        return misused(reader, node->column, "axis must be an integer, not None");
    if (out->given && parameter->type == PARAMETER_ARRAY)
        return writer_array(writer, (size_t)(node - writer->nodes), &out->array);
    if (out->given ? read_literal(writer->nodes, node, parameter->type, out) : !parameter->required)
        return STATUS_OK;
    return misused(reader, (node ? node : reader->call)->column,
                   phrase("%s must be %s", parameter->keyword, needs[parameter->type]).chars);
}

enum status eval_arguments_read(struct eval_writer *writer, const struct expr_node *call,
                                const struct eval_signature *signature,
                                struct eval_argument out[EVAL_MAX_PARAMETERS])
{
    struct reader reader = {.writer = writer, .call = call, .parameters = signature->parameters};
    while (reader.count < EVAL_MAX_PARAMETERS && reader.parameters[reader.count].keyword)
        reader.count++;
    const struct expr_node *nodes[EVAL_MAX_PARAMETERS] = {0};
    TRY(match(&reader, signature->positional, nodes));
    for (size_t i = 0; i < reader.count; i++)
        TRY(read_argument(&reader, &reader.parameters[i], nodes[i], &out[i]));
    return STATUS_OK;
}
