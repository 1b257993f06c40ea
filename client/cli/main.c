/* gpuctl: the command line of a gpuserve daemon. */
#include <stdio.h>

#include "cli/commands/help.h"
#include "cli/core/cli.h"
#include "cli/io/interrupt.h"

static enum outcome (*const handlers[COMMAND_COUNT])(struct cli *cli) = {
#define COMMAND(id, word, operands, fewest, most, summary, more) [COMMAND_##id] = cmd_##word,
#include "cli/core/commands.def"
};

static enum outcome run(struct cli *cli, int argc, char **argv)
{
    STEP(args_parse(argc, argv, &cli->args));
    cli->json = cli->args.values[OPTION_GLOBAL_JSON] != NULL;

    if (cli->args.values[OPTION_GLOBAL_HELP]) {
        help_print(cli->args.command);
    } else if (cli->args.values[OPTION_GLOBAL_VERSION]) {
        help_print_version(cli->json);
    } else {
        interrupt_install();
        STEP(cli_open_client(cli, &cli->client));
        STEP(handlers[cli->args.command](cli));
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail_file(cli, "write", "standard output");
    return OUTCOME_DONE;
}

int main(int argc, char **argv)
{
    struct cli cli = {0};
    enum outcome outcome = run(&cli, argc, argv);
    gpuserve_client_close(cli.client);
    return (int)outcome;
}
