/* The calls in an expression of gpuctl eval that are ops of their own. */
#include "cli/eval/calls.h"

#include <stdio.h>
#include <string.h>

#include "cli/jobs/job.h"
#include "proto/tensor/element_text.h"

static const struct eval_call calls[] = {
    {"sum", "reduce", {"axis", "keepdims"}, true},
    {"mean", "reduce", {"axis", "keepdims"}, true},
    {"prod", "reduce", {"axis", "keepdims"}, true},
    {"min", "reduce", {"axis", "keepdims"}, true},
    {"max", "reduce", {"axis", "keepdims"}, true},
    {"argmin", "reduce", {"axis", "keepdims"}, false},
    {"argmax", "reduce", {"axis", "keepdims"}, false},
    {"var", "reduce", {"axis", "keepdims", "ddof"}, true},
    {"std", "reduce", {"axis", "keepdims", "ddof"}, true},
    {"norm", "reduce", {"axis", "keepdims"}, true},
    {"logsumexp", "reduce", {"axis", "keepdims"}, true},
    {"any", "reduce", {"axis", "keepdims"}, false},
    {"all", "reduce", {"axis", "keepdims"}, false},
    {"softmax", "softmax", {"axis"}, false},
    {"transpose", "transpose", {"axes"}, false},
};

enum { MAX_FIELDS = COUNT_OF(calls[0].fields) };

static enum status misused(const struct eval_call *call, unsigned column, const char *fault,
                           struct error *err)
{
    char usage[64];
    int length = snprintf(usage, sizeof usage, "%s(x", call->name);
    for (size_t i = 0; i < MAX_FIELDS && call->fields[i]; i++)
        length += snprintf(usage + length, sizeof usage - (size_t)length, ", %s=", call->fields[i]);
    return expr_error(err, STATUS_INVALID_ARGUMENT, column, "%s; the form is %s)", fault, usage);
}

enum status eval_call_find(const struct expr *expr, const struct expr_node *node,
                           const struct eval_call **out, struct error *err)
{
    const char *names[COUNT_OF(calls)];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        names[i] = calls[i].name;
        if (strcmp(node->name, names[i]) != 0)
            continue;
        *out = &calls[i];
        if (node->arg_count == 0 || expr->nodes[node->args[0]].keyword)
            return misused(*out, node->column, "the array comes first, with no keyword", err);
        return STATUS_OK;
    }
    return expr_unknown_function(node, names, COUNT_OF(names), err);
}

static bool append_number(struct text *job, const struct expr_node *node)
{
    if (node->number.dtype == DTYPE_NONE)
        return false;
    struct element_text number = element_text(node->number.dtype, &node->number.value);
    text_append(job, number.chars);
    return number.finite;
}

static bool append_literal(struct text *job, const struct expr *expr, const struct expr_node *node)
{
    if (node->kind == EXPR_NAME && strcmp(node->name, "None") == 0) {
        text_append(job, "null");
        return true;
    }
    if (node->kind != EXPR_LIST)
        return append_number(job, node);
    text_append(job, "[");
    for (unsigned i = 0; i < node->arg_count; i++) {
        text_append(job, i > 0 ? "," : "");
        if (!append_number(job, &expr->nodes[node->args[i]]))
            return false;
    }
    text_append(job, "]");
    return true;
}

/* MAX_FIELDS if the argument at this position is for none of them. */
static size_t field_of(const struct eval_call *call, const char *keyword, unsigned position)
{
    if (!keyword)
        return position == 1 ? 0 : MAX_FIELDS;
    for (size_t i = 0; i < MAX_FIELDS && call->fields[i]; i++) {
        if (strcmp(keyword, call->fields[i]) == 0)
            return i;
    }
    return MAX_FIELDS;
}

enum status eval_call_add_fields(const struct eval_call *call, const struct expr *expr,
                                 const struct expr_node *node, struct text *job, struct error *err)
{
    if (strcmp(call->op, "reduce") == 0)
        job_add_string(job, "fn", call->name);
    bool given[MAX_FIELDS] = {false};
    for (unsigned position = 1; position < node->arg_count; position++) {
        const struct expr_node *arg = &expr->nodes[node->args[position]];
        size_t field = field_of(call, arg->keyword, position);
        if (field == MAX_FIELDS)
            return misused(call, arg->column,
                           arg->keyword ? "unknown keyword" : "this argument needs a keyword", err);
        if (given[field])
            return misused(call, arg->column, "this argument was already given", err);
        given[field] = true;
        text_printf(job, ",\"%s\":", call->fields[field]);
        if (!append_literal(job, expr, arg))
            return expr_error(
                err, STATUS_INVALID_ARGUMENT, arg->column,
                "%s must be written out: a number, a list of them, True, False or None",
                call->fields[field]);
    }
    return STATUS_OK;
}
