/* gpuctl info. It shows whatever fields the daemon sends, so a newer daemon needs no change here.
 */
#include <string.h>

#include "cli/reply.h"
#include "cli/table.h"
#include "cli/terminal.h"

static void add_value(struct table *table, const char *key, const json_t *value)
{
    const char *suffix = strrchr(key, '_');
    const json_t *enabled = json_object_get(value, "enabled");
    const char *reason = json_string_value(json_object_get(value, "reason"));

    if (suffix && strcmp(suffix, "_bytes") == 0)
        table_add(table, "%s", reply_size(value).chars);
    else if (enabled)
        table_add(table, "%s%s%s", json_is_true(enabled) ? "on" : "off", reason ? ": " : "",
                  reason ? reason : "");
    else
        table_add(table, "%s", reply_text(value).chars);
}

static void print_section(const char *heading, json_t *section)
{
    struct table table = {.alignment = "ll"};
    const char *key;
    json_t *value;
    printf("\n");
    terminal_line(stdout, "%s:", heading);
    json_object_foreach (section, key, value) {
        table_add(&table, "  %s", key);
        add_value(&table, key, value);
    }
    table_finish(&table);
}

static void print_device(json_t *device)
{
    struct table table = {.alignment = "ll"};
    const char *key;
    json_t *value;
    json_object_foreach (device, key, value) {
        if (!json_is_object(value)) {
            table_add(&table, "%s", key);
            add_value(&table, key, value);
        }
    }
    table_finish(&table);

    json_object_foreach (device, key, value) {
        if (json_is_object(value))
            print_section(key, value);
    }
    reply_warn_of_cpu(device);
}

enum outcome cmd_info(struct cli *cli)
{
    json_t *device;
    STEP(reply_get(cli, "/v1/device", &device));
    if (cli->json)
        terminal_json(stdout, device);
    else
        print_device(device);
    json_decref(device);
    return OUTCOME_DONE;
}
