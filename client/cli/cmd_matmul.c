/* gpuctl matmul. */
#include <string.h>

#include "cli/buffers.h"
#include "cli/job.h"
#include "cli/need.h"
#include "cli/scratch.h"
#include "cli/terminal.h"
#include "cli/values.h"
#include "proto/json.h"
#include "proto/name.h"

enum operand_kind { OPERAND_BUFFER, OPERAND_FILE, OPERAND_JSON };

struct matmul {
    struct cli *cli;
    struct text job;
    struct scratch uploads[2];
    struct scratch product;
    gpuserve_get_params download;
};

static enum operand_kind kind_of(const char *operand)
{
    char first = operand[strspn(operand, " \t\r\n")];
    if (first == '[' || first == '{')
        return OPERAND_JSON;
    gpuserve_format format = format_of_path(operand);
    bool is_file = strcmp(operand, "-") == 0 || strchr(operand, '/') ||
                   format == GPUSERVE_FORMAT_NPY || format == GPUSERVE_FORMAT_JSON;
    return is_file ? OPERAND_FILE : OPERAND_BUFFER;
}

static enum outcome check_operand(const struct args *args, const char *operand)
{
    struct error err;
    struct json_document document = {0};
    enum status status = STATUS_OK;
    if (kind_of(operand) == OPERAND_BUFFER)
        status = name_check("buffer", operand, &err);
    /* JSON goes into the job as written, to keep its numbers exact, so it must be one value. */
    if (kind_of(operand) == OPERAND_JSON)
        status =
            json_document_load(operand, strlen(operand), (struct json_limits){0}, &document, &err);
    json_document_free(&document);
    return status == STATUS_OK ? OUTCOME_DONE : args_misused(args, "%s", err.detail);
}

static enum outcome check_args(struct matmul *matmul)
{
    const struct args *args = &matmul->cli->args;
    const char *out = args->values[OPTION_MATMUL_OUT];
    struct error err;
    gpuserve_dtype dtype;

    STEP(check_operand(args, args->operands[0]));
    STEP(check_operand(args, args->operands[1]));
    if (strcmp(args->operands[0], "-") == 0 && strcmp(args->operands[1], "-") == 0)
        return args_misused(args, "only one operand can be standard input");
    if (out && name_check("buffer", out, &err) != STATUS_OK)
        return args_misused(args, "--out: %s", err.detail);
    if (out && args->values[OPTION_MATMUL_FORMAT] && !args->values[OPTION_MATMUL_OUTPUT])
        return args_misused(args, "--format with --out needs -o FILE");
    STEP(value_dtype(args, OPTION_MATMUL_DTYPE, &dtype));
    return buffer_choose_format(matmul->cli, OPTION_MATMUL_FORMAT,
                                args->values[OPTION_MATMUL_OUTPUT], &matmul->download.format);
}

static enum outcome add_operand(struct matmul *matmul, const char *key, int index)
{
    const char *operand = matmul->cli->args.operands[index];
    struct scratch *upload = &matmul->uploads[index];
    switch (kind_of(operand)) {
    case OPERAND_BUFFER:
        job_add_string(&matmul->job, key, operand);
        break;
    case OPERAND_FILE:
        STEP(buffer_upload(matmul->cli, scratch_name(upload), operand, NULL));
        upload->made = true;
        job_add_string(&matmul->job, key, upload->name);
        break;
    case OPERAND_JSON:
        text_printf(&matmul->job, ",\"%s\":%s", key, operand);
        break;
    }
    return OUTCOME_DONE;
}

static enum outcome write_job(struct matmul *matmul, const char *out)
{
    const char *const *values = matmul->cli->args.values;
    struct text *job = &matmul->job;
    text_append(job, "{\"op\":\"matmul\"");
    STEP(add_operand(matmul, "a", 0));
    STEP(add_operand(matmul, "b", 1));
    if (values[OPTION_MATMUL_TRANSPOSE_A])
        text_append(job, ",\"transpose_a\":true");
    if (values[OPTION_MATMUL_TRANSPOSE_B])
        text_append(job, ",\"transpose_b\":true");
    job_add_string(job, "dtype", values[OPTION_MATMUL_DTYPE]);
    job_add_string(job, "precision", values[OPTION_MATMUL_PRECISION]);
    job_add_string(job, "out", out);
    text_append(job, "}");
    need_memory(!job->failed);
    return OUTCOME_DONE;
}

/* The product always goes through a buffer, so that it comes back just as `get` would give it. */
static enum outcome multiply(struct matmul *matmul, const struct output *output, gpuserve_job **job)
{
    struct cli *cli = matmul->cli;
    const char *kept = cli->args.values[OPTION_MATMUL_OUT];
    const char *out = kept ? kept : scratch_name(&matmul->product);

    STEP(write_job(matmul, out));
    STEP(job_run(cli, matmul->job.chars, job));
    STEP(cli_check(cli, gpuserve_job_result(cli->client, *job)));
    matmul->product.made = true;

    if (!kept || cli->args.values[OPTION_MATMUL_OUTPUT])
        return buffer_download(cli, out, output, &matmul->download);
    return cli->json ? OUTCOME_DONE : buffer_print_info(cli, out);
}

enum outcome cmd_matmul(struct cli *cli)
{
    const char *path = cli->args.values[OPTION_MATMUL_OUTPUT];
    struct matmul matmul = {.cli = cli, .download.struct_size = sizeof matmul.download};
    STEP(check_args(&matmul));
    struct output output;
    STEP(output_open(cli, path, &output));
    bool stdout_is_free = output.file != stdout || (!path && cli->args.values[OPTION_MATMUL_OUT]);

    gpuserve_job *job = NULL;
    enum outcome outcome = output_finish(cli, &output, multiply(&matmul, &output, &job));
    scratch_free(cli, &matmul.uploads[0]);
    scratch_free(cli, &matmul.uploads[1]);
    scratch_free(cli, &matmul.product);

    if (outcome == OUTCOME_DONE && cli->json && stdout_is_free)
        terminal_json_text(stdout, gpuserve_job_json(job));
    gpuserve_job_close(job);
    text_free(&matmul.job);
    return outcome;
}
