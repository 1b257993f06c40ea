/* The calls in an expression of gpuctl eval that are ops of their own. */
#include "cli/eval/calls.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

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
    {"sort", "sort", {"axis", "descending"}, false},
    {"top_k", "top_k", {"k", "largest"}, false},
    {"transpose", "transpose", {"axes"}, false},
};

/* What each of a call's keywords is for, by its index. The k of top_k is read as one axis is. */
enum { AXES, FLAG, DDOF, KEYWORD_COUNT };

static enum status misused(const struct eval_call *call, unsigned column, const char *fault,
                           struct error *err)
{
    char usage[64];
    int length = snprintf(usage, sizeof usage, "%s(x", call->name);
    for (size_t i = 0; i < KEYWORD_COUNT && call->keywords[i]; i++)
        length +=
            snprintf(usage + length, sizeof usage - (size_t)length, ", %s=", call->keywords[i]);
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

/* Takes 2.0 for 2, as the daemon does. */
static bool read_integer(const struct expr_node *node, int64_t *out)
{
    const struct number *number = &node->number;
    bool is_whole_real = number->dtype == DTYPE_F64 && fabs(number->value.f64) < 0x1p53 &&
                         number->value.f64 == trunc(number->value.f64);
    *out = is_whole_real ? (int64_t)number->value.f64 : number->value.i64;
    return is_whole_real || number->dtype == DTYPE_I64;
}

static bool read_axes(const struct expr *expr, const struct expr_node *node,
                      int64_t items[EXPR_MAX_ARGS], gpuserve_integers *out)
{
    bool is_list = node->kind == EXPR_LIST;
    *out = (gpuserve_integers){is_list ? node->arg_count : 1, items};
    for (size_t i = 0; i < out->count; i++)
        if (!read_integer(is_list ? &expr->nodes[node->args[i]] : node, &items[i]))
            return false;
    return true;
}

/* Gives each keyword its argument, or NULL if that is left out or None. */
static enum status match_arguments(const struct eval_call *call, const struct expr *expr,
                                   const struct expr_node *node,
                                   const struct expr_node *out[KEYWORD_COUNT], struct error *err)
{
    bool given[KEYWORD_COUNT] = {false};
    for (unsigned position = 1; position < node->arg_count; position++) {
        const struct expr_node *arg = &expr->nodes[node->args[position]];
        size_t index = !arg->keyword && position == 1 ? 0 : KEYWORD_COUNT;
        for (size_t i = 0; arg->keyword && i < KEYWORD_COUNT && call->keywords[i]; i++)
            index = strcmp(arg->keyword, call->keywords[i]) == 0 ? i : index;
        if (index == KEYWORD_COUNT)
            return misused(call, arg->column,
                           arg->keyword ? "unknown keyword" : "this argument needs a keyword", err);
        if (given[index])
            return misused(call, arg->column, "this argument was already given", err);
        given[index] = true;
        out[index] = arg->kind == EXPR_NAME && strcmp(arg->name, "None") == 0 ? NULL : arg;
        /* In NumPy that means all axes at once, which these two do not take. */
        bool has_one_axis = strcmp(call->op, "sort") == 0 || strcmp(call->op, "softmax") == 0;
        if (has_one_axis && index == AXES && !out[index])
            return misused(call, arg->column, "axis must be an integer, not None", err);
    }
    return STATUS_OK;
}

enum status eval_call_add(const struct eval_call *call, const struct expr *expr,
                          const struct expr_node *node, gpuserve_operand x,
                          struct eval_target target, gpuserve_ops *ops, struct error *err)
{
    const struct expr_node *args[KEYWORD_COUNT] = {0};
    TRY(match_arguments(call, expr, node, args, err));
    int64_t items[EXPR_MAX_ARGS], ddof = 0;
    gpuserve_integers axes = {0};
    bool has_axes = args[AXES] && read_axes(expr, args[AXES], items, &axes);
    bool is_top_k = strcmp(call->op, "top_k") == 0;
    if (is_top_k && (!has_axes || args[AXES]->kind == EXPR_LIST))
        return misused(call, node->column, "k must be written out, as an integer", err);
    if (args[AXES] && !has_axes)
        return expr_error(err, STATUS_INVALID_ARGUMENT, args[AXES]->column,
                          "%s must be written out: an integer, a list of them, or None",
                          call->keywords[AXES]);
    if (args[FLAG] && args[FLAG]->number.dtype != DTYPE_BOOL)
        return expr_error(err, STATUS_INVALID_ARGUMENT, args[FLAG]->column,
                          "%s must be written out: True or False", call->keywords[FLAG]);
    if (args[DDOF] && !read_integer(args[DDOF], &ddof))
        return expr_error(err, STATUS_INVALID_ARGUMENT, args[DDOF]->column,
                          "ddof must be written out, as an integer");

    bool flag = args[FLAG] && args[FLAG]->number.value.boolean;
    if (is_top_k)
        GPUSERVE_ADD(ops, top_k, .x = x, .k = items[0], .largest = args[FLAG] ? &flag : NULL,
                     .out = target.out);
    else if (strcmp(call->op, "sort") == 0)
        GPUSERVE_ADD(ops, sort, .x = x, .axis = axes, .descending = flag, .out = target.out);
    else if (strcmp(call->op, "softmax") == 0)
        GPUSERVE_ADD(ops, softmax, .x = x, .axis = axes, .out = target.out);
    else if (strcmp(call->op, "transpose") == 0)
        GPUSERVE_ADD(ops, transpose, .x = x, .axes = axes, .out = target.out);
    else
        GPUSERVE_ADD(ops, reduce, .fn = call->name, .x = x, .axis = axes, .ddof = ddof,
                     .keepdims = flag, .dtype = target.dtype, .out = target.out);
    return STATUS_OK;
}
