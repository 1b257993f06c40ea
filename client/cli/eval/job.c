/* Turns the expression of gpuctl eval into a job: an op for each product and call, and a map for
 * each elementwise stretch between them. The daemon does the fusing.
 *
 * A map takes the user's own text, so the columns in the daemon's errors are the user's too. To
 * keep them so, a part that has its op is overwritten in place with the name of that op's result:
 *
 *     gelu(x @ w + b)
 *     gelu(_0    + b)
 */
#include "cli/eval/job.h"

#include <string.h>

#include "cli/eval/calls.h"
#include "cli/io/need.h"
#include "proto/text/name.h"
#include "proto/text/text.h"

static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
enum { BASE = sizeof digits - 1 };

/* The name of an op's result. It must fit in the shortest part that gets an op, such as a@b. */
struct temporary {
    char name[sizeof "_00"];
};
_Static_assert(BASE *BASE > EXPR_MAX_NODES, "every op has a name for its result");

struct eval_writer {
    const struct eval_params *params;
    struct eval_job *job;
    char *text;
    bool *done;                /* For each node: is it part of an op that has been written? */
    struct temporary *results; /* For each node; empty unless an op computes just that node. */
    gpuserve_input *inputs;    /* Room for the inputs of one map. */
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
static const struct operand *operand_of(const struct eval_writer *writer,
                                        const struct expr_node *node)
{
    const struct eval_params *params = writer->params;
    if (node->kind != EXPR_NAME)
        return NULL;
    size_t index = name_index(node->name, params->names, params->count);
    return index < params->count ? &params->operands[index] : NULL;
}

/* Records that the next op computes this node, and names its result. The root's result is the
 * job's, unless its op cannot give the dtype that was asked for. */
static struct eval_target begin_op(struct eval_writer *writer, const char *op, size_t index,
                                   bool takes_dtype)
{
    const struct eval_params *params = writer->params;
    struct eval_job *job = writer->job;
    struct expr_span span = params->expr->nodes[index].span;
    for (size_t i = 0; i <= index; i++)
        writer->done[i] |= span_holds(span, params->expr->nodes[i].span);
    job->origins[job->op_count++] = (struct eval_op){op, span};

    if (index == params->expr->count - 1 && (takes_dtype || !params->dtype)) {
        writer->results[index] = (struct temporary){""};
        return (struct eval_target){params->out, params->dtype};
    }
    writer->results[index] = temporary_for(job->op_count - 1);
    return (struct eval_target){.out = writer->results[index].name};
}

/* Lists the operands that a part of the expression uses outside its earlier ops. */
static gpuserve_inputs list_inputs(struct eval_writer *writer, struct expr_span span)
{
    const struct eval_params *params = writer->params;
    size_t count = 0;
    for (size_t name = 0; name < params->count; name++) {
        bool used = false;
        for (size_t i = 0; i < params->expr->count && !used; i++) {
            const struct expr_node *node = &params->expr->nodes[i];
            used = !writer->done[i] && span_holds(span, node->span) &&
                   operand_of(writer, node) == &params->operands[name];
        }
        if (used)
            writer->inputs[count++] =
                (gpuserve_input){params->names[name], operand_value(&params->operands[name])};
    }
    return (gpuserve_inputs){count, writer->inputs};
}

static enum status write_map(struct eval_writer *writer, size_t index)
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
    gpuserve_inputs inputs = list_inputs(writer, span);
    struct eval_target target = begin_op(writer, "map", index, true);
    GPUSERVE_ADD(writer->job->ops, map, .expr = source.chars, .inputs = inputs,
                 .dtype = target.dtype, .out = target.out);
    text_free(&source);
    return STATUS_OK;
}

/* Makes an operand of a node, and first adds a map for it unless it is a name or has its op. */
static enum status write_operand(struct eval_writer *writer, size_t index, gpuserve_operand *out)
{
    const struct expr_node *node = &writer->params->expr->nodes[index];
    const struct operand *operand = operand_of(writer, node);
    bool is_buffer = node->kind == EXPR_NAME && node->number.dtype == DTYPE_NONE;
    if (!operand && !is_buffer && !writer->done[index])
        TRY(write_map(writer, index));
    const char *name = writer->done[index] ? writer->results[index].name : node->name;
    *out = operand ? operand_value(operand) : (gpuserve_operand){.name = name};
    return STATUS_OK;
}

static enum status write_matmul(struct eval_writer *writer, size_t index)
{
    const unsigned *args = writer->params->expr->nodes[index].args;
    gpuserve_operand a, b;
    TRY(write_operand(writer, args[0], &a));
    TRY(write_operand(writer, args[1], &b));
    struct eval_target target = begin_op(writer, "matmul", index, true);
    GPUSERVE_ADD(writer->job->ops, matmul, .a = a, .b = b, .dtype = target.dtype,
                 .out = target.out);
    return STATUS_OK;
}

static enum status write_call(struct eval_writer *writer, size_t index)
{
    const struct expr *expr = writer->params->expr;
    const struct expr_node *node = &expr->nodes[index];
    const struct eval_call *call;
    gpuserve_operand x;
    TRY(eval_call_find(expr, node, &call, writer->err));
    TRY(write_operand(writer, node->args[0], &x));
    struct eval_target target = begin_op(writer, call->op, index, call->takes_dtype);
    return eval_call_add(call, expr, node, x, target, writer->job->ops, writer->err);
}

static enum status write_ops(struct eval_writer *writer)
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

enum status eval_job_write(const struct eval_params *params, struct eval_job *job,
                           struct error *err)
{
    size_t count = params->expr->count;
    *job = (struct eval_job){.ops = gpuserve_ops_open(),
                             .params.struct_size = sizeof job->params,
                             .origins = calloc(count + 1, sizeof *job->origins)};
    struct eval_writer writer = {
        .params = params,
        .job = job,
        .text = strdup(params->text),
        .done = calloc(count, sizeof *writer.done),
        .results = calloc(count, sizeof *writer.results),
        .inputs = calloc(count, sizeof *writer.inputs),
        .err = err,
    };
    need_memory(job->origins && writer.text && writer.done && writer.results && writer.inputs);

    enum status status = write_ops(&writer);
    /* The user wrote one expression, and should lose no digits where it is cut into ops. */
    if (params->dtype == GPUSERVE_DTYPE_F64)
        job->params.intermediates = "f64";
    else if (job->op_count > 1)
        job->params.intermediates = "unrounded";
    free(writer.inputs);
    free(writer.text);
    free(writer.done);
    free(writer.results);
    return status;
}

void eval_job_free(struct eval_job *job)
{
    gpuserve_ops_close(job->ops);
    free(job->origins);
    *job = (struct eval_job){0};
}
