/* gpuctl ls. */
#include <string.h>

#include "cli/need.h"
#include "cli/reply.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "proto/name.h"

struct cursor {
    char after[NAME_MAX_LENGTH + 1]; /* Empty before the first page, and again after the last. */
};

static bool take_page(json_t *page, json_t *buffers, struct cursor *cursor)
{
    struct error err;
    const char *next = json_string_value(json_object_get(page, "next"));
    /* A cursor that does not move on would keep us here for ever. */
    if (next && (name_check("buffer", next, &err) != STATUS_OK || strcmp(next, cursor->after) <= 0))
        return false;
    snprintf(cursor->after, sizeof cursor->after, "%s", next ? next : "");
    return json_array_extend(buffers, json_object_get(page, "buffers")) == 0;
}

static enum outcome read_all(const struct cli *cli, json_t *buffers)
{
    struct cursor cursor = {""};
    do {
        char path[sizeof "/v1/buffers?after=" + NAME_MAX_LENGTH];
        snprintf(path, sizeof path, "/v1/buffers%s%s", *cursor.after ? "?after=" : "",
                 cursor.after);
        json_t *page;
        STEP(reply_get(cli, path, &page));
        bool valid = take_page(page, buffers, &cursor);
        json_decref(page);
        if (!valid)
            return cli_fail(cli, GPUSERVE_ERROR_PROTOCOL, "the reply is not a list of buffers");
    } while (*cursor.after);
    return OUTCOME_DONE;
}

static void print_table(const json_t *buffers)
{
    static const char *const headings[] = {"NAME", "DTYPE", "SHAPE", "SIZE", "STATE"};
    struct table table = {.alignment = "lllrl"};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_add(&table, "%s", headings[i]);

    size_t index;
    const json_t *buffer;
    json_array_foreach (buffers, index, buffer) {
        table_add(&table, "%s", reply_string(buffer, "name"));
        table_add(&table, "%s", reply_string(buffer, "dtype"));
        table_add(&table, "%s", reply_text(json_object_get(buffer, "shape")).chars);
        table_add(&table, "%s", reply_size(json_object_get(buffer, "bytes")).chars);
        table_add(&table, "%s", reply_string(buffer, "state"));
    }
    table_finish(&table);
}

enum outcome cmd_ls(struct cli *cli)
{
    json_t *list = json_pack("{s:[]}", "buffers");
    need_memory(list != NULL);
    json_t *buffers = json_object_get(list, "buffers");

    enum outcome outcome = read_all(cli, buffers);
    if (outcome == OUTCOME_DONE && cli->json)
        terminal_json(stdout, list);
    else if (outcome == OUTCOME_DONE)
        print_table(buffers);
    json_decref(list);
    return outcome;
}
