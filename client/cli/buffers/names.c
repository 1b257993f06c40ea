/* Listing and removing what has a name. */
#include "cli/buffers/names.h"

#include <string.h>

#include "cli/io/need.h"
#include "cli/io/terminal.h"
#include "proto/json/json.h"
#include "proto/text/name.h"

bool names_keep(void *items, const char *name, const char *json)
{
    (void)name;
    struct json_document document;
    struct error err;
    /* The library has parsed it once already. */
    need_memory(json_document_load(json, strlen(json), (struct json_limits){0}, &document, &err) ==
                STATUS_OK);
    need_memory(json_array_append(items, document.root) == 0);
    json_document_free(&document);
    return true;
}

enum outcome names_list(const struct cli *cli, const char *plural,
                        gpuserve_status (*fetch)(gpuserve_client *client, json_t *items),
                        void (*print)(const json_t *items))
{
    json_t *list = json_pack("{s:[]}", plural);
    need_memory(list != NULL);
    json_t *items = json_object_get(list, plural);

    enum outcome outcome = cli_check(cli, fetch(cli->client, items));
    if (outcome == OUTCOME_DONE && cli->json)
        terminal_json(stdout, list);
    else if (outcome == OUTCOME_DONE)
        print(items);
    json_decref(list);
    return outcome;
}

enum outcome names_remove(const struct cli *cli, const char *what, int first,
                          gpuserve_status (*remove_one)(gpuserve_client *client, const char *name))
{
    /* Wrong usage must not come to light with half of them gone. */
    const struct args *args = &cli->args;
    struct error err;
    for (int i = first; i < args->operand_count; i++)
        if (name_check(what, args->operands[i], &err) != STATUS_OK)
            return args_misused(args, "%s", err.detail);

    json_t *result = json_pack("{s:[]}", "removed");
    need_memory(result != NULL);
    json_t *removed = json_object_get(result, "removed");
    enum outcome outcome = OUTCOME_DONE;
    for (int i = first; i < args->operand_count; i++) {
        gpuserve_status status = remove_one(cli->client, args->operands[i]);
        if (status == GPUSERVE_OK)
            need_memory(json_array_append_new(removed, json_string(args->operands[i])) == 0);
        else
            outcome = cli_check(cli, status);
        if (status != GPUSERVE_OK && status != GPUSERVE_ERROR_NOT_FOUND)
            break;
    }
    if (cli->json)
        terminal_json(stdout, result);
    json_decref(result);
    return outcome;
}
