/* gpuctl rm. */
#include "cli/cli.h"
#include "cli/need.h"
#include "cli/terminal.h"
#include "proto/name.h"

/* Goes on past a name that is not there, as rm does. */
static enum outcome remove_all(const struct cli *cli, json_t *removed)
{
    enum outcome outcome = OUTCOME_DONE;
    for (int i = 0; i < cli->args.operand_count; i++) {
        const char *name = cli->args.operands[i];
        gpuserve_status status = gpuserve_buffer_free(cli->client, name);
        if (status == GPUSERVE_OK)
            need_memory(json_array_append_new(removed, json_string(name)) == 0);
        else if (status == GPUSERVE_ERROR_NOT_FOUND)
            outcome = cli_check(cli, status);
        else
            return cli_check(cli, status);
    }
    return outcome;
}

enum outcome cmd_rm(struct cli *cli)
{
    /* Wrong usage must not come to light with half of the buffers gone. */
    struct error err;
    for (int i = 0; i < cli->args.operand_count; i++)
        if (name_check("buffer", cli->args.operands[i], &err) != STATUS_OK)
            return args_misused(&cli->args, "%s", err.detail);

    json_t *result = json_pack("{s:[]}", "removed");
    need_memory(result != NULL);
    enum outcome outcome = remove_all(cli, json_object_get(result, "removed"));
    if (cli->json)
        terminal_json(stdout, result);
    json_decref(result);
    return outcome;
}
