/* gpuctl bench. */
#include "cli/bench/measure.h"
#include "cli/bench/options.h"
#include "cli/output.h"
#include "cli/reply.h"
#include "cli/report.h"
#include "cli/terminal.h"

/* A report is shown before it is judged, so that the user sees which case was wrong. */
static enum outcome conclude(const struct cli *cli, const json_t *report,
                             const struct output *output)
{
    if (output->file != stdout)
        terminal_json(output->file, report);
    if (cli->json || (output->file == stdout && cli->args.values[OPTION_BENCH_OUTPUT]))
        terminal_json(stdout, report);
    else
        report_print(report);

    const json_t *wrong = report_find_unverified(report);
    if (wrong)
        return cli_fail(cli, GPUSERVE_ERROR_OTHER, "%s did not match the CPU's result",
                        reply_string(wrong, "name"));
    return OUTCOME_DONE;
}

enum outcome cmd_bench(struct cli *cli)
{
    struct bench_options given;
    STEP(bench_read_options(&cli->args, &given));
    /* Opened first, so that a bad path does not cost the whole run. */
    struct output output;
    STEP(output_open(cli, cli->args.values[OPTION_BENCH_OUTPUT], &output));
    json_t *report = NULL;
    enum outcome outcome = bench_measure(cli, &given, &report);
    if (outcome == OUTCOME_DONE)
        outcome = conclude(cli, report, &output);
    json_decref(report);
    return output_finish(cli, &output, outcome);
}
