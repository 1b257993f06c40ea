/* gpuctl report. */
#include "cli/report/report.h"
#include "cli/report/present.h"

static enum outcome load(struct cli *cli, const void *path, json_t **report)
{
    return report_load(cli, path, report);
}

enum outcome cmd_report(struct cli *cli)
{
    return report_present(cli, load, cli->args.operands[0]);
}
