/* --help, which is written from the table of commands, and --version. */
#include "cli/commands/help.h"

#include <gpuserve.h>
#include <stdio.h>

#include "cli/bench/options.h"
#include "cli/io/terminal.h"
#include "proto/json/writer.h"

enum { HELP_COLUMN = 26 };

/* Ends a line of which `used` columns are written. */
static void print_help_column(int used, const char *help)
{
    printf("%*s %s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 0, "", help);
}

static void print_options(const char *heading, enum command_id command)
{
    for (const struct cli_option *option = options; option < options + OPTION_COUNT; option++) {
        if (option->command != command)
            continue;
        if (heading)
            printf("\n%s\n", heading);
        heading = NULL;
        int used = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        used += printf("--%s %s", option->name, option->value ? option->value : "");
        print_help_column(used, option->help);
    }
}

static void print_overview(void)
{
    printf("Usage: gpuctl COMMAND [OPTIONS]\n\nDrive a gpuserve daemon.\n\nCommands:\n");
    for (enum command_id id = COMMAND_GLOBAL + 1; id < COMMAND_COUNT; id++) {
        const struct command *command = &commands[id];
        print_help_column(printf("  %s %s", command->word, command->operands), command->summary);
    }
    print_options("Options, before or after the command:", COMMAND_GLOBAL);
    printf("\nWithout --url, the daemon is at $GPUSERVE_URL, or else " GPUSERVE_DEFAULT_URL ".\n"
           "$GPUSERVE_TOKEN is sent as a bearer token; $GPUSERVE_CA_FILE stands for --ca-file.\n"
           "The exit status is 0 if done, 1 if failed and 2 for wrong usage.\n");
}

void help_print(enum command_id id)
{
    if (id == COMMAND_GLOBAL) {
        print_overview();
        return;
    }
    const struct command *command = &commands[id];
    printf("Usage: gpuctl %s [OPTIONS]%s%s\n\n%s.\n", command->word, *command->operands ? " " : "",
           command->operands, command->summary);
    if (id == COMMAND_BENCH)
        bench_print_suites();
    print_options("Options:", id);
    print_options("Options of every command:", COMMAND_GLOBAL);
    printf("\n%s", command->more);
}

void help_print_version(bool as_json)
{
    if (!as_json) {
        printf("gpuctl %s\n", gpuserve_version());
        return;
    }
    struct text json = {0};
    json_write_object(&json, NULL);
    json_write_string(&json, "version", gpuserve_version());
    json_write_object_end(&json);
    terminal_json_finish(stdout, &json);
}
