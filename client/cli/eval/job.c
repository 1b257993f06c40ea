/* Turns the expression of gpuctl eval into a job: an op for each product and call, and a map for
 * each elementwise stretch between them. The daemon does the fusing.
 *
 * A map takes the user's own text, so the columns in the daemon's errors are the user's too. For
 * that, once a part has its op, it is overwritten in place with the name of that op's result:
 *
 *     gelu(x @ w + b)
 *     gelu(_0    + b)
 */
#include "cli/eval/job.h"

#include <string.h>

#include "cli/eval/calls.h"
#include "cli/io/need.h"
#include "cli/jobs/job.h"
#include "proto/json/json.h"

static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
enum { BASE = sizeof digits - 1 };

/* It fits in the shortest part that gets an op, such as a@b. */
struct temporary {
    char name[sizeof "_00"];
};
_Static_assert(BASE *BASE > EXPR_MAX_NODES, "every op has a name for its result");

struct writer {
    const struct eval_params *params;
    struct eval_job *job;
    char *text;
    bool *done;                /* For each node: is it part of an op that has been written? */
    struct temporary *results; /* For each node; empty unless an op computes just that node. */
    struct error *err;
};

static struct temporary temporary_for(size_t op)
{
    if (op < BASE)
        return (struct temporary){{'_', digits[op]}};
    return (struct temporary){{'_', digits[op / BASE], digits[op % BASE]}};
}

static bool span_holds(struct expr_span outer, struct expr_span inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

/* NULL unless the node is a name that stands for an operand. */
static const struct operand *operand_of(const struct writer *writer, const struct expr_node *node)
{
    const struct eval_params *params = writer->params;
    for (size_t i = 0; node->kind == EXPR_NAME && i < params->count; i++) {
        if (strcmp(node->name, params->names[i]) == 0)
            return &params->operands[i];
    }
    return NULL;
}

static void begin_op(struct writer *writer, const char *op, size_t index)
{
    struct eval_job *job = writer->job;
    text_printf(&job->json, "%s{\"op\":\"%s\"", job->op_count > 0 ? "," : "", op);
    job->ops[job->op_count++] = (struct eval_op){op, writer->params->expr->nodes[index].span};
}

/* Names the result. The root's is the job's, unless its op cannot give it the dtype wanted. */
static void end_op(struct writer *writer, size_t index, bool takes_dtype)
{
    const struct eval_params *params = writer->params;
    struct text *json = &writer->job->json;
    for (size_t i = 0; i <= index; i++)
        writer->done[i] |= span_holds(params->expr->nodes[index].span, params->expr->nodes[i].span);

    if (index == params->expr->count - 1 && (takes_dtype || !params->dtype)) {
        job_add_string(json, "dtype", params->dtype);
        job_add_string(json, "out", params->out);
        writer->results[index] = (struct temporary){""};
    } else {
        writer->results[index] = temporary_for(writer->job->op_count - 1);
        job_add_string(json, "out", writer->results[index].name);
    }
    text_append(json, "}");
}

static void add_inputs(struct writer *writer, struct expr_span span)
{
    const struct eval_params *params = writer->params;
    struct text *json = &writer->job->json;
    const char *separator = "";
    text_append(json, ",\"inputs\":{");
    for (size_t name = 0; name < params->count; name++) {
        bool used = false;
        for (size_t i = 0; i < params->expr->count && !used; i++) {
            const struct expr_node *node = &params->expr->nodes[i];
            used = node->kind == EXPR_NAME && !writer->done[i] && span_holds(span, node->span) &&
                   strcmp(node->name, params->names[name]) == 0;
        }
        if (used) {
            text_printf(json, "%s\"%s\":", separator, params->names[name]);
            operand_append(json, &params->operands[name]);
            separator = ",";
        }
    }
    text_append(json, "}");
}

static enum status write_map(struct writer *writer, size_t index)
{
    const struct expr_node *nodes = writer->params->expr->nodes;
    struct expr_span span = nodes[index].span;
    for (size_t i = 0; i <= index; i++) {
        if (nodes[i].kind == EXPR_LIST && !writer->done[i] && span_holds(span, nodes[i].span))
            return expr_error(writer->err, STATUS_INVALID_ARGUMENT, nodes[i].column,
                              "a list can only give axes; give an array a name, as in v='[1,2]'");
    }
    struct text source = {0};
    text_printf(&source, "%*s%.*s", (int)span.start, "", (int)(span.end - span.start),
                writer->text + span.start);
    need_memory(!source.failed);
    begin_op(writer, "map", index);
    job_add_string(&writer->job->json, "expr", source.chars);
    text_free(&source);
    add_inputs(writer, span);
    end_op(writer, index, true);
    return STATUS_OK;
}

/* Gives the node an op, unless it can be an operand as it is. */
static enum status prepare_operand(struct writer *writer, size_t index)
{
    const struct expr_node *node = &writer->params->expr->nodes[index];
    bool is_named =
        node->kind == EXPR_NAME && (node->number.dtype == DTYPE_NONE || operand_of(writer, node));
    return is_named || writer->done[index] ? STATUS_OK : write_map(writer, index);
}

static void add_operand(struct writer *writer, const char *key, size_t index)
{
    const struct expr_node *node = &writer->params->expr->nodes[index];
    const struct operand *operand = operand_of(writer, node);
    struct text *json = &writer->job->json;
    text_printf(json, ",\"%s\":", key);
    if (operand)
        operand_append(json, operand);
    else
        json_append_string(json, writer->done[index] ? writer->results[index].name : node->name);
}

static enum status write_matmul(struct writer *writer, size_t index)
{
    const unsigned *args = writer->params->expr->nodes[index].args;
    TRY(prepare_operand(writer, args[0]));
    TRY(prepare_operand(writer, args[1]));
    begin_op(writer, "matmul", index);
    add_operand(writer, "a", args[0]);
    add_operand(writer, "b", args[1]);
    end_op(writer, index, true);
    return STATUS_OK;
}

static enum status write_call(struct writer *writer, size_t index)
{
    const struct expr *expr = writer->params->expr;
    const struct expr_node *node = &expr->nodes[index];
    const struct eval_call *call;
    TRY(eval_call_find(expr, node, &call, writer->err));
    TRY(prepare_operand(writer, node->args[0]));
    begin_op(writer, call->op, index);
    add_operand(writer, "x", node->args[0]);
    TRY(eval_call_add_fields(call, expr, node, &writer->job->json, writer->err));
    end_op(writer, index, call->takes_dtype);
    return STATUS_OK;
}

static enum status write_ops(struct writer *writer)
{
    const struct expr *expr = writer->params->expr;
    for (size_t i = 0; i < expr->count; i++) {
        const struct expr_node *node = &expr->nodes[i];
        if (node->kind != EXPR_MATMUL && node->kind != EXPR_CALL)
            continue;
        TRY(node->kind == EXPR_MATMUL ? write_matmul(writer, i) : write_call(writer, i));
        const char *name = writer->results[i].name;
        if (*name == '\0') /* It wrote the job's result. */
            return STATUS_OK;
        memset(writer->text + node->span.start, ' ', node->span.end - node->span.start);
        for (size_t j = 0; name[j]; j++)
            writer->text[node->span.start + j] = name[j];
    }
    return write_map(writer, expr->count - 1);
}

/* The user wrote one expression, and should lose no digits where it is cut into ops. */
static const char *intermediates_for(const struct eval_params *params, const struct eval_job *job)
{
    enum dtype dtype = DTYPE_NONE;
    struct error ignored;
    if (params->dtype && dtype_parse(params->dtype, &dtype, &ignored) == STATUS_OK &&
        dtype == DTYPE_F64)
        return "f64";
    return job->op_count > 1 ? "unrounded" : NULL;
}

enum status eval_job_write(const struct eval_params *params, struct eval_job *job,
                           struct error *err)
{
    size_t count = params->expr->count;
    *job = (struct eval_job){.ops = calloc(count + 1, sizeof *job->ops)};
    struct writer writer = {
        .params = params,
        .job = job,
        .text = strdup(params->text),
        .done = calloc(count, sizeof *writer.done),
        .results = calloc(count, sizeof *writer.results),
        .err = err,
    };
    need_memory(job->ops && writer.text && writer.done && writer.results);

    text_append(&job->json, "{\"ops\":[");
    enum status status = write_ops(&writer);
    text_append(&job->json, "]");
    job_add_string(&job->json, "intermediates", intermediates_for(params, job));
    text_append(&job->json, "}");
    need_memory(!job->json.failed);
    free(writer.text);
    free(writer.done);
    free(writer.results);
    return status;
}

void eval_job_free(struct eval_job *job)
{
    text_free(&job->json);
    free(job->ops);
    *job = (struct eval_job){0};
}
