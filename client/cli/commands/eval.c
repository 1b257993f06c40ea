/* gpuctl eval, which binds the names in an expression and then runs or explains its job. */
#include <string.h>

#include "cli/core/reply.h"
#include "cli/eval/job.h"
#include "cli/io/need.h"
#include "cli/io/table.h"
#include "cli/io/terminal.h"
#include "cli/jobs/result.h"
#include "proto/json/json.h"
#include "proto/text/name.h"

struct eval {
    struct cli *cli;
    const char *text;
    struct expr expr;
    const char **names; /* Each points into expr, and stands for the operand at its index. */
    struct operand *operands;
    size_t count;
    struct eval_job job;
};

static bool is_bound(const struct eval *eval, const char *name)
{
    return name_index(name, eval->names, eval->count) < eval->count;
}

static enum outcome bind_name(struct eval *eval, const char *name, const char *word)
{
    enum operand_kind kind = operand_kind_or_number(word);
    STEP(operand_parse(&eval->cli->args, word, kind, &eval->operands[eval->count]));
    eval->names[eval->count++] = name;
    return OUTCOME_DONE;
}

/* Refuses a name that the expression does not use. If it was mistyped, the daemon would otherwise
 * take a buffer in its place. */
static enum outcome bind_argument(struct eval *eval, const char *argument)
{
    const struct args *args = &eval->cli->args;
    const char *equals = strchr(argument, '=');
    if (!equals || equals == argument)
        return args_misused(args, "'%s' is not NAME=X; an expression with spaces needs quotes",
                            argument);
    size_t length = (size_t)(equals - argument);
    for (size_t i = 0; i < eval->expr.count; i++) {
        const struct expr_node *node = &eval->expr.nodes[i];
        if (node->kind != EXPR_NAME || strncmp(node->name, argument, length) != 0 ||
            node->name[length] != '\0')
            continue;
        if (is_bound(eval, node->name))
            return args_misused(args, "%s= is given twice", node->name);
        return bind_name(eval, node->name, equals + 1);
    }
    return args_misused(args, "the expression has no name '%.*s'", (int)length, argument);
}

static enum outcome bind_names(struct eval *eval)
{
    const struct args *args = &eval->cli->args;
    eval->names = calloc(eval->expr.count, sizeof *eval->names);
    eval->operands = calloc(eval->expr.count, sizeof *eval->operands);
    eval->count = 0;
    need_memory(eval->names && eval->operands);

    for (int i = 1; i < args->operand_count; i++)
        STEP(bind_argument(eval, args->operands[i]));
    for (size_t i = 0; i < eval->expr.count; i++) {
        const struct expr_node *node = &eval->expr.nodes[i];
        if (node->kind != EXPR_NAME)
            continue;
        if (name_is_temporary(node->name))
            return args_misused(args, "column %u: a name may not start with _", node->column);
        if (operand_kind_of(node->name) == OPERAND_FILE && !is_bound(eval, node->name))
            STEP(bind_name(eval, node->name, node->name));
    }
    return OUTCOME_DONE;
}

/* Adds two cells: a step's ops, and the part of the expression that the last of them computes. */
static void add_step_ops(struct table *table, const struct eval *eval, const json_t *indices)
{
    struct text ops = {0};
    struct expr_span source = {0};
    size_t position;
    const json_t *index;
    json_array_foreach (indices, position, index) {
        size_t op = (size_t)json_integer_value(index);
        if (op < eval->job.op_count) {
            text_printf(&ops, "%s%s", ops.length > 0 ? ", " : "", eval->job.origins[op].op);
            source = eval->job.origins[op].source;
        }
    }
    table_add(table, "%s", ops.chars ? ops.chars : "");
    table_add(table, "%.*s", (int)(source.end - source.start), eval->text + source.start);
    text_free(&ops);
}

static void print_plan(const struct eval *eval, const json_t *plan)
{
    static const char *const headings[] = {"KERNEL", "DISPATCHES", "OPS", "FOR"};
    struct table table = table_with_headings("lrll", headings);
    size_t index;
    const json_t *step;
    json_array_foreach (json_object_get(plan, "steps"), index, step) {
        table_add(&table, "%s", reply_string(step, "kernel"));
        table_add(&table, "%s", reply_text(json_object_get(step, "dispatches")).chars);
        add_step_ops(&table, eval, json_object_get(step, "ops"));
    }
    table_finish(&table, stdout);

    const json_t *memory = json_object_get(plan, "memory");
    terminal_line(stdout, "Memory: %s for the result, %s for temporaries",
                  reply_size(json_object_get(memory, "outputs_bytes")).chars,
                  reply_size(json_object_get(memory, "temporaries_bytes")).chars);
}

/* Files are uploaded all the same, since the plan depends on their shapes and dtypes. */
static enum outcome explain(const struct eval *eval)
{
    struct cli *cli = eval->cli;
    STEP(operands_upload(cli, eval->operands, eval->count));
    const char *reply;
    gpuserve_batch *batch = gpuserve_batch_open();
    gpuserve_batch_add(batch, eval->job.ops, &eval->job.params);
    gpuserve_status status = gpuserve_batch_explain(cli->client, batch, &reply);
    gpuserve_batch_close(batch);
    cli->job_is_wrapped = true;
    STEP(cli_check(cli, status));

    json_t *plans = json_tree_or_null(reply);
    const json_t *plan = json_array_get(plans, 0);
    bool is_plan = json_is_object(plan);
    if (is_plan && cli->json)
        terminal_json(stdout, plan);
    else if (is_plan)
        print_plan(eval, plan);
    json_decref(plans);
    if (!is_plan)
        return cli_fail(cli, GPUSERVE_ERROR_PROTOCOL, "the daemon's reply is not a list of plans");
    return OUTCOME_DONE;
}

static enum outcome evaluate(struct eval *eval, struct result *result)
{
    struct cli *cli = eval->cli;
    struct error err;
    if (expr_parse(eval->text, EXPR_SYNTAX_ARRAYS, &eval->expr, &err) != STATUS_OK)
        return args_misused(&cli->args, "%s", err.detail);
    STEP(bind_names(eval));
    struct eval_params params = {
        .text = eval->text,
        .expr = &eval->expr,
        .names = eval->names,
        .operands = eval->operands,
        .count = eval->count,
        .dtype = result->dtype,
        .out = result_name(result),
    };
    if (eval_job_write(&params, &eval->job, &err) != STATUS_OK)
        return args_misused(&cli->args, "%s", err.detail);

    if (!cli->args.values[OPTION_EVAL_EXPLAIN])
        return result_compute(cli, result, eval->job.ops, &eval->job.params, eval->operands,
                              eval->count);
    enum outcome outcome = explain(eval);
    operands_free(cli, eval->operands, eval->count);
    return outcome;
}

enum outcome cmd_eval(struct cli *cli)
{
    struct result result;
    STEP(result_parse(cli, &result));
    if (cli->args.values[OPTION_EVAL_EXPLAIN] && result.path)
        return args_misused(&cli->args, "--explain computes nothing for -o to write");

    struct eval eval = {.cli = cli, .text = cli->args.operands[0]};
    enum outcome outcome = evaluate(&eval, &result);
    eval_job_free(&eval.job);
    expr_free(&eval.expr);
    free(eval.names);
    free(eval.operands);
    return outcome;
}
