/* Runs a job that computes one array. The array always goes through a buffer, so that it comes
 * back exactly as `get` would give it. */
#include "cli/jobs/result.h"

#include "cli/buffers/buffers.h"
#include "cli/core/values.h"
#include "cli/io/terminal.h"
#include "cli/jobs/job_set.h"
#include "proto/text/name.h"

enum outcome result_parse(const struct cli *cli, struct result *out)
{
    const struct args *args = &cli->args;
    *out = (struct result){.path = args_value(args, "output"),
                           .kept = args_value(args, "out"),
                           .download.struct_size = sizeof out->download};
    scratch_name(&out->scratch);

    struct error err;
    if (out->kept && name_check("buffer", out->kept, &err) != STATUS_OK)
        return args_misused(args, "--out: %s", err.detail);
    if (out->kept && args_value(args, "format") && !out->path)
        return args_misused(args, "--format with --out needs -o FILE");
    STEP(value_dtype(args, args_option(args, "dtype"), &out->dtype));
    return buffer_choose_format(cli, out->path, &out->download.format);
}

const char *result_name(const struct result *result)
{
    return result->kept ? result->kept : result->scratch.name;
}

static enum outcome run(struct cli *cli, struct result *result, const gpuserve_ops *ops,
                        const gpuserve_job_params *params, gpuserve_job **job)
{
    result->scratch.state = result->kept ? SCRATCH_UNUSED : SCRATCH_ASKED_FOR;
    STEP(job_run(cli, ops, params, job));
    result->scratch.state = result->kept ? SCRATCH_UNUSED : SCRATCH_MADE;
    return OUTCOME_DONE;
}

static enum outcome deliver(const struct cli *cli, const struct result *result,
                            const struct output *output)
{
    if (!result->kept || result->path)
        return buffer_download(cli, result_name(result), output, &result->download);
    return cli->json ? OUTCOME_DONE : buffer_print_info(cli, result->kept);
}

enum outcome result_compute(struct cli *cli, struct result *result, const gpuserve_ops *ops,
                            const gpuserve_job_params *params, struct operand *operands,
                            size_t count)
{
    struct output output;
    enum outcome outcome = output_open(cli, result->path, &output);
    if (outcome != OUTCOME_DONE) {
        operands_free(cli, operands, count); /* The caller may have uploaded them. */
        return outcome;
    }
    bool stdout_is_free = output.file != stdout || (result->kept && !result->path);

    gpuserve_job *job = NULL;
    outcome = operands_upload(cli, operands, count);
    if (outcome == OUTCOME_DONE)
        outcome = run(cli, result, ops, params, &job);
    if (outcome == OUTCOME_DONE)
        outcome = deliver(cli, result, &output);
    outcome = output_finish(cli, &output, outcome);
    operands_free(cli, operands, count);
    scratch_free(cli, &result->scratch);

    if (outcome == OUTCOME_DONE && cli->json && stdout_is_free)
        terminal_json_text(stdout, gpuserve_job_json(job));
    gpuserve_job_close(job);
    return outcome;
}
