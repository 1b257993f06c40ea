/* gpuctl bench. */
#include "cli/bench/measure.h"
#include "cli/bench/options.h"
#include "cli/report/present.h"

static enum outcome measure(struct cli *cli, const void *given, json_t **report)
{
    return bench_measure(cli, given, report);
}

enum outcome cmd_bench(struct cli *cli)
{
    const struct args *args = &cli->args;
    struct bench_options given;
    STEP(bench_read_options(args, args->operands[0],
                            args->operand_count > 1 ? args->operands[1] : NULL, &given));
    return report_present(cli, measure, &given);
}
