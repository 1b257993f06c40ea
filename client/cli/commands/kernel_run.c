/* gpuctl kernel run, which makes a `run` op of its arguments and prints the job. */
#include <string.h>

#include "cli/commands/kernel.h"
#include "cli/core/diagnostics.h"
#include "cli/core/values.h"
#include "cli/io/need.h"
#include "cli/jobs/job_print.h"
#include "cli/jobs/job_set.h"
#include "cli/jobs/operand.h"
#include "proto/text/name.h"

/* The value of --push or --constants. */
struct json_block {
    struct operand json;
    gpuserve_field whole;
};

/* The op, and everything that it points to. Each array has room for every argument. */
struct kernel_call {
    gpuserve_run_op op;
    struct listing listing;
    struct shape threads, groups;
    struct json_block push, constants;
    gpuserve_binding *bindings;
    struct shape *shapes;     /* Those of new buffers, at their bindings' indices. */
    struct operand *operands; /* Those of the other bindings. */
    const char **returns;     /* The temporaries among the new buffers. */
    size_t operand_count, return_count;
};

static bool is_source_file(const char *word)
{
    static const char *const extensions[] = {".wgsl", ".glsl", ".comp", ".spv"};
    const char *dot = strrchr(word, '.');
    if (dot && name_index(dot, extensions, COUNT_OF(extensions)) < COUNT_OF(extensions))
        return true;
    return strchr(word, '/') || strcmp(word, "-") == 0;
}

static enum outcome read_kernel(struct cli *cli, struct kernel_call *call)
{
    const struct args *args = &cli->args;
    const char *word = args->operands[1];
    call->op.language = args->values[OPTION_KERNEL_LANGUAGE];
    call->op.entry = args->values[OPTION_KERNEL_ENTRY];
    if (!is_source_file(word)) {
        call->op.kernel = word;
        return OUTCOME_DONE;
    }
    STEP(listing_read(cli, word, &call->listing));
    if (strlen(call->listing.contents.chars) < call->listing.contents.length)
        return args_misused(args, "%s is not text; give SPIR-V a name first, with kernel put",
                            word);
    cli->listing = &call->listing;
    call->op.source = call->listing.contents.chars;
    return OUTCOME_DONE;
}

/* A checked shape has no extent that is too large for int64_t. */
static gpuserve_integers extents_of(const struct shape *shape)
{
    return (gpuserve_integers){shape->rank, (const int64_t *)shape->dims};
}

static enum outcome read_extents(const struct args *args, enum option_id id, struct shape *room,
                                 gpuserve_integers *out)
{
    STEP(value_shape(args, id, room));
    if (args->values[id])
        *out = extents_of(room);
    return OUTCOME_DONE;
}

static enum outcome read_block(const struct args *args, enum option_id id, struct json_block *room,
                               gpuserve_fields *out)
{
    if (!args->values[id])
        return OUTCOME_DONE;
    STEP(operand_parse(args, args->values[id], OPERAND_JSON, &room->json));
    room->whole.value = operand_value(&room->json);
    *out = (gpuserve_fields){1, &room->whole};
    return OUTCOME_DONE;
}

/* Reads NAME:DTYPE:SHAPE, which it cuts up in place. */
static enum outcome read_zeros(const struct args *args, char *word, size_t index,
                               struct kernel_call *call)
{
    gpuserve_binding *binding = &call->bindings[index];
    binding->out = strsep(&word, ":");
    const char *dtype_word = strsep(&word, ":");
    if (!word)
        return args_misused(args, "a new buffer is NAME:DTYPE:SHAPE, as in y:f32:1000");
    enum dtype dtype;
    struct error err;
    if (name_check_operand(binding->out, &err) != STATUS_OK ||
        dtype_parse(dtype_word, &dtype, &err) != STATUS_OK ||
        shape_parse(word, &call->shapes[index], &err) != STATUS_OK)
        return args_misused(args, "%s", err.detail);
    binding->dtype = gpuserve_dtype_from_name(dtype_name(dtype));
    binding->shape = extents_of(&call->shapes[index]);
    if (name_is_temporary(binding->out))
        call->returns[call->return_count++] = binding->out;
    return OUTCOME_DONE;
}

static enum outcome read_binding(const struct args *args, char *word, size_t index,
                                 struct kernel_call *call)
{
    char *equals = word + strcspn(word, "=[{/");
    if (*equals == '=') {
        *equals = '\0';
        call->bindings[index].key = word;
        word = equals + 1;
    }
    if (!call->bindings[index].key != !call->bindings[0].key)
        return args_misused(args, "write every binding as VARIABLE=X, or none of them");
    enum operand_kind kind = operand_kind_of(word);
    if (kind == OPERAND_BUFFER && strchr(word, ':'))
        return read_zeros(args, word, index, call);
    struct operand *operand = &call->operands[call->operand_count++];
    STEP(operand_parse(args, word, kind, operand));
    call->bindings[index].operand = operand_value(operand);
    return OUTCOME_DONE;
}

static enum outcome execute(struct cli *cli, struct kernel_call *call, gpuserve_ops *ops,
                            gpuserve_job **job)
{
    const struct args *args = &cli->args;
    if (!args->values[OPTION_KERNEL_THREADS] == !args->values[OPTION_KERNEL_GROUPS])
        return args_misused(args, "kernel run takes either --threads or --groups");
    STEP(read_kernel(cli, call));
    STEP(read_extents(args, OPTION_KERNEL_THREADS, &call->threads, &call->op.threads));
    STEP(read_extents(args, OPTION_KERNEL_GROUPS, &call->groups, &call->op.groups));
    STEP(read_block(args, OPTION_KERNEL_PUSH, &call->push, &call->op.push));
    STEP(read_block(args, OPTION_KERNEL_CONSTANTS, &call->constants, &call->op.constants));
    call->op.bindings = (gpuserve_bindings){(size_t)args->operand_count - 2, call->bindings};
    for (size_t i = 0; i < call->op.bindings.count; i++)
        STEP(read_binding(args, args->operands[2 + i], i, call));
    gpuserve_add_run(ops, &call->op);

    const gpuserve_job_params params = {.struct_size = sizeof params,
                                        .returns = call->returns,
                                        .return_count = call->return_count,
                                        .encoding = "json"};
    STEP(operands_upload(cli, call->operands, call->operand_count));
    return job_run(cli, ops, &params, job);
}

enum outcome kernel_run(struct cli *cli)
{
    size_t count = (size_t)cli->args.operand_count;
    struct kernel_call call = {.op.struct_size = sizeof call.op,
                               .bindings = calloc(count, sizeof *call.bindings),
                               .shapes = calloc(count, sizeof *call.shapes),
                               .operands = calloc(count, sizeof *call.operands),
                               .returns = calloc(count, sizeof *call.returns)};
    need_memory(call.bindings && call.shapes && call.operands && call.returns);
    gpuserve_ops *ops = gpuserve_ops_open();
    gpuserve_job *job = NULL;
    enum outcome outcome = execute(cli, &call, ops, &job);
    cli->listing = NULL;
    operands_free(cli, call.operands, call.operand_count);
    if (outcome == OUTCOME_DONE)
        job_print_set(cli, &(struct job_set){&job, 1}, JOBS_ALONE);
    gpuserve_job_close(job);
    gpuserve_ops_close(ops);
    text_free(&call.listing.contents);
    free(call.bindings);
    free(call.shapes);
    free(call.operands);
    free(call.returns);
    return outcome;
}
