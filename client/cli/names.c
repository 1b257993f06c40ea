/* Listing and removing what has a name. */
#include "cli/names.h"

#include <string.h>

#include "cli/need.h"
#include "cli/reply.h"
#include "cli/terminal.h"
#include "proto/name.h"

struct cursor {
    char after[NAME_MAX_LENGTH + 1]; /* Empty before the first page, and again after the last. */
};

static bool move_on(const json_t *page, struct cursor *cursor)
{
    struct error err;
    const char *next = json_string_value(json_object_get(page, "next"));
    /* A cursor that does not move on would keep us here for ever. */
    if (next && (name_check("next", next, &err) != STATUS_OK || strcmp(next, cursor->after) <= 0))
        return false;
    snprintf(cursor->after, sizeof cursor->after, "%s", next ? next : "");
    return true;
}

static enum outcome read_all(const struct cli *cli, const char *plural, json_t *items)
{
    struct cursor cursor = {""};
    do {
        char path[2 * NAME_MAX_LENGTH];
        snprintf(path, sizeof path, "/v1/%s%s%s", plural, *cursor.after ? "?after=" : "",
                 cursor.after);
        json_t *page;
        STEP(reply_get(cli, path, &page));
        bool valid =
            move_on(page, &cursor) && json_array_extend(items, json_object_get(page, plural)) == 0;
        json_decref(page);
        if (!valid)
            return cli_fail(cli, GPUSERVE_ERROR_PROTOCOL, "the reply is not a list of %s", plural);
    } while (*cursor.after);
    return OUTCOME_DONE;
}

enum outcome names_list(const struct cli *cli, const char *plural,
                        void (*print)(const json_t *items))
{
    json_t *list = json_pack("{s:[]}", plural);
    need_memory(list != NULL);
    json_t *items = json_object_get(list, plural);

    enum outcome outcome = read_all(cli, plural, items);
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
