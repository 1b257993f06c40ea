/* gpuctl report. */
#include "cli/report/report.h"
#include "cli/report/present.h"

enum outcome cmd_report(struct cli *cli)
{
    const char *const *values = cli->args.values;
    const struct presentation_params params = {
        .paths =
            {[REPORT_HTML] = values[OPTION_REPORT_HTML], [REPORT_SVG] = values[OPTION_REPORT_SVG]},
        .chart = values[OPTION_REPORT_CHART],
        .compare = values[OPTION_REPORT_COMPARE],
        .fail_below = values[OPTION_REPORT_FAIL_BELOW],
    };
    struct presentation presentation;
    STEP(presentation_open(cli, &params, &presentation));

    json_t *report = NULL;
    enum outcome outcome = report_load(cli, cli->args.operands[0], &report);
    outcome = presentation_finish(cli, &presentation, report, outcome);
    json_decref(report);
    return outcome;
}
