/* gpuctl bench. */
#include <inttypes.h>

#include "cli/job.h"
#include "cli/need.h"
#include "cli/output.h"
#include "cli/reply.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "cli/values.h"

static enum outcome add_count(const struct args *args, struct text *job, const char *key,
                              const char *text)
{
    int64_t count = 0;
    STEP(value_count(args, key, text, &count));
    if (count)
        text_printf(job, ",\"%s\":%" PRId64, key, count);
    return OUTCOME_DONE;
}

static enum outcome write_job(const struct args *args, struct text *job)
{
    static const enum option_id counts[] = {OPTION_BENCH_M, OPTION_BENCH_K, OPTION_BENCH_N,
                                            OPTION_BENCH_ITERS};
    gpuserve_dtype dtype = GPUSERVE_DTYPE_NONE;
    double max_secs = 0;
    STEP(value_dtype(args, OPTION_BENCH_DTYPE, &dtype));
    STEP(value_seconds(args, OPTION_BENCH_MAX_SECS, &max_secs));

    text_append(job, "{\"op\":\"bench\"");
    job_add_string(job, "suite", args->operands[0]);
    STEP(add_count(args, job, "size", args->operand_count > 1 ? args->operands[1] : NULL));
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        STEP(add_count(args, job, options[counts[i]].name, args->values[counts[i]]));
    job_add_string(job, "dtype", gpuserve_dtype_name(dtype));
    job_add_string(job, "variant", args->values[OPTION_BENCH_VARIANT]);
    job_add_string(job, "precision", args->values[OPTION_BENCH_PRECISION]);
    if (args->values[OPTION_BENCH_QUICK])
        text_append(job, ",\"quick\":true");
    if (max_secs > 0)
        text_printf(job, ",\"max_secs\":%.15g", max_secs);
    text_append(job, "}");
    need_memory(!job->failed);
    return OUTCOME_DONE;
}

static enum outcome judge(const struct cli *cli, const gpuserve_job *job, const json_t *report)
{
    STEP(cli_check(cli, gpuserve_job_result(cli->client, job)));
    if (!json_is_array(json_object_get(report, "cases")))
        return cli_fail(cli, GPUSERVE_ERROR_PROTOCOL, "the job ended without a report");
    const json_t *wrong = report_find_unverified(report);
    if (wrong)
        return cli_fail(cli, GPUSERVE_ERROR_OTHER, "%s did not match the CPU's result",
                        reply_string(wrong, "name"));
    return OUTCOME_DONE;
}

/* A report is shown before it is judged, so that the user sees which case was wrong. */
static enum outcome conclude(const struct cli *cli, const gpuserve_job *job,
                             const struct output *output)
{
    json_t *document;
    STEP(reply_parse(cli, gpuserve_job_json(job), &document));
    const json_t *report = json_object_get(document, "report");
    bool has_cases = json_is_array(json_object_get(report, "cases"));
    bool json_on_stdout =
        cli->json || (output->file == stdout && cli->args.values[OPTION_BENCH_OUTPUT]);

    if (has_cases && output->file != stdout)
        terminal_json(output->file, report);
    if (has_cases && json_on_stdout)
        terminal_json(stdout, report);
    else if (has_cases)
        report_print(report);

    enum outcome outcome = judge(cli, job, report);
    json_decref(document);
    return outcome;
}

static enum outcome run(struct cli *cli, const char *json)
{
    /* Opened first, so that a bad path does not cost the whole run. */
    struct output output;
    STEP(output_open(cli, cli->args.values[OPTION_BENCH_OUTPUT], &output));
    gpuserve_job *job;
    enum outcome outcome = job_run(cli, json, &job);
    if (outcome == OUTCOME_DONE)
        outcome = conclude(cli, job, &output);
    gpuserve_job_close(job);
    return output_finish(cli, &output, outcome);
}

enum outcome cmd_bench(struct cli *cli)
{
    struct text job = {0};
    enum outcome outcome = write_job(&cli->args, &job);
    if (outcome == OUTCOME_DONE)
        outcome = run(cli, job.chars);
    text_free(&job);
    return outcome;
}
