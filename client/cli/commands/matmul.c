/* gpuctl matmul. */
#include "cli/io/need.h"
#include "cli/jobs/job.h"
#include "cli/jobs/result.h"

static void write_job(const struct args *args, const struct operand *operands, const char *out,
                      struct text *job)
{
    text_append(job, "{\"op\":\"matmul\",\"a\":");
    operand_append(job, &operands[0]);
    text_append(job, ",\"b\":");
    operand_append(job, &operands[1]);
    if (args->values[OPTION_MATMUL_TRANSPOSE_A])
        text_append(job, ",\"transpose_a\":true");
    if (args->values[OPTION_MATMUL_TRANSPOSE_B])
        text_append(job, ",\"transpose_b\":true");
    job_add_string(job, "dtype", args->values[OPTION_MATMUL_DTYPE]);
    job_add_string(job, "precision", args->values[OPTION_MATMUL_PRECISION]);
    job_add_string(job, "out", out);
    text_append(job, "}");
    need_memory(!job->failed);
}

enum outcome cmd_matmul(struct cli *cli)
{
    const struct args *args = &cli->args;
    struct operand operands[2];
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        const char *word = args->operands[i];
        STEP(operand_parse(args, word, operand_kind_of(word), &operands[i]));
    }
    struct result_options ids = {OPTION_MATMUL_OUTPUT, OPTION_MATMUL_FORMAT, OPTION_MATMUL_OUT,
                                 OPTION_MATMUL_DTYPE};
    struct result result;
    STEP(result_parse(cli, ids, &result));

    struct text job = {0};
    write_job(args, operands, result_name(&result), &job);
    enum outcome outcome = result_compute(cli, &result, job.chars, operands, COUNT_OF(operands));
    text_free(&job);
    return outcome;
}
