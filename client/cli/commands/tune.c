/* gpuctl tune. */
#include <string.h>

#include "cli/bench/measure.h"
#include "cli/bench/options.h"
#include "cli/core/reply.h"
#include "cli/io/need.h"
#include "cli/io/table.h"
#include "cli/io/terminal.h"
#include "cli/report/report.h"
#include "proto/json/writer.h"

#define ROUTE "/v1/tuning"

/* A winner's members. All but the last say which product it is for. */
static const char *const members[] = {"dtype", "precision", "batch", "m", "k", "n", "kernel"};

static void print_winners(const json_t *winners)
{
    struct table table = table_with_headings("llrrrrl", members);
    size_t index;
    const json_t *winner;
    json_array_foreach (winners, index, winner) {
        for (size_t i = 0; i < COUNT_OF(members); i++)
            table_add(&table, "%s", reply_text(json_object_get(winner, members[i])).chars);
    }
    table_finish(&table, stdout);
}

static enum outcome show(const struct cli *cli)
{
    json_t *tuning;
    STEP(reply_get(cli, ROUTE, &tuning));
    const json_t *winners = json_object_get(tuning, "winners");
    const char *origin = json_is_true(json_object_get(tuning, "stored")) ? "stored" : "built-in";
    if (cli->json) {
        terminal_json(stdout, tuning);
    } else if (json_array_size(winners) == 0) {
        printf("The %s tuning has no winners, so every kernel is chosen by estimate.\n", origin);
    } else {
        printf("The %s tuning is in force.\n\n", origin);
        print_winners(winners);
    }
    json_decref(tuning);
    return OUTCOME_DONE;
}

static bool is_for_same_product(const json_t *a, const json_t *b)
{
    for (size_t i = 0; i + 1 < COUNT_OF(members); i++)
        if (!json_equal(json_object_get(a, members[i]), json_object_get(b, members[i])))
            return false;
    return true;
}

static void merge(json_t *winners, json_t *winner)
{
    size_t index;
    const json_t *old;
    json_array_foreach (winners, index, old) {
        if (is_for_same_product(old, winner)) {
            need_memory(json_array_set(winners, index, winner) == 0);
            return;
        }
    }
    need_memory(json_array_append(winners, winner) == 0);
}

static enum outcome merge_and_put(const struct cli *cli, json_t *tuning, const json_t *cases)
{
    json_t *winners = json_object_get(tuning, "winners");
    size_t index;
    const json_t *entry;
    json_array_foreach (cases, index, entry) {
        json_t *winner = json_object_get(entry, "winner");
        if (!json_is_array(winners) || !json_is_object(winner))
            return cli_fail(cli, GPUSERVE_ERROR_PROTOCOL, "the daemon's reply has no winners");
        merge(winners, winner);
    }
    struct text body = {0};
    json_write_tree(&body, NULL, tuning);
    need_memory(!body.failed);
    gpuserve_status status = gpuserve_request(cli->client, "PUT", ROUTE, body.chars, NULL);
    text_free(&body);
    return cli_check(cli, status);
}

static enum outcome store(const struct cli *cli, const json_t *cases)
{
    json_t *tuning;
    STEP(reply_get(cli, ROUTE, &tuning));
    enum outcome outcome = merge_and_put(cli, tuning, cases);
    json_decref(tuning);
    return outcome;
}

/* Checks for the right to store a tuning before spending minutes on measuring. An empty body is
 * always refused, and the status says why. */
static enum outcome check_may_store(const struct cli *cli)
{
    gpuserve_status status = gpuserve_request(cli->client, "PUT", ROUTE, "", NULL);
    return status == GPUSERVE_ERROR_BAD_REQUEST ? OUTCOME_DONE : cli_check(cli, status);
}

/* Storing comes first, since a reader of the table may stop early, as `head` does. */
static enum outcome conclude(const struct cli *cli, const json_t *report)
{
    const json_t *cases = json_object_get(report, "cases");
    bool stores = !cli->args.values[OPTION_TUNE_DRY_RUN] && json_array_size(cases) > 0;
    enum outcome outcome = stores ? store(cli, cases) : OUTCOME_DONE;
    if (cli->json) {
        terminal_json(stdout, report);
        return outcome;
    }
    report_print(report);
    printf("\n%s\n", stores && outcome == OUTCOME_DONE
                         ? "The winners are stored. 'gpuctl tune --reset' forgets them."
                         : "Nothing was stored.");
    return outcome;
}

static enum outcome check_alone(const struct args *args, enum option_id action)
{
    bool alone = args->operand_count == 0;
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        alone &= id == action || options[id].command != COMMAND_TUNE || !args->values[id];
    return alone ? OUTCOME_DONE
                 : args_misused(args, "--%s measures nothing: give it alone", options[action].name);
}

enum outcome cmd_tune(struct cli *cli)
{
    if (cli->args.values[OPTION_TUNE_SHOW]) {
        STEP(check_alone(&cli->args, OPTION_TUNE_SHOW));
        return show(cli);
    }
    if (cli->args.values[OPTION_TUNE_RESET]) {
        STEP(check_alone(&cli->args, OPTION_TUNE_RESET));
        STEP(cli_check(cli, gpuserve_request(cli->client, "DELETE", ROUTE, NULL, NULL)));
        return show(cli);
    }

    struct bench_options given;
    const char *size = cli->args.operand_count > 0 ? cli->args.operands[0] : NULL;
    STEP(bench_read_options(&cli->args, suites[SUITE_tune].name, size, &given));
    if (!cli->args.values[OPTION_TUNE_DRY_RUN])
        STEP(check_may_store(cli));
    json_t *report = NULL;
    enum outcome outcome = bench_measure(cli, &given, &report);
    if (outcome == OUTCOME_DONE)
        outcome = conclude(cli, report);
    json_decref(report);
    return outcome;
}
