/* gpuctl bench. */
#include "cli/bench/measure.h"
#include "cli/bench/options.h"
#include "cli/report/present.h"

enum outcome cmd_bench(struct cli *cli)
{
    const char *const *values = cli->args.values;
    const struct presentation_params params = {
        .paths = {[REPORT_JSON] = values[OPTION_BENCH_OUTPUT],
                  [REPORT_HTML] = values[OPTION_BENCH_HTML]},
        .compare = values[OPTION_BENCH_COMPARE],
        .fail_below = values[OPTION_BENCH_FAIL_BELOW],
    };
    struct bench_options given;
    struct presentation presentation;
    STEP(bench_read_options(&cli->args, &given));
    STEP(presentation_open(cli, &params, &presentation));

    json_t *report = NULL;
    enum outcome outcome = bench_measure(cli, &given, &report);
    outcome = presentation_finish(cli, &presentation, report, outcome);
    json_decref(report);
    return outcome;
}
