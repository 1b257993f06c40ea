/* gpuctl submit. */
#include <string.h>

#include "cli/core/whole_file.h"
#include "cli/io/terminal.h"
#include "cli/jobs/job_print.h"
#include "cli/jobs/job_set.h"

static enum outcome follow(struct cli *cli, const struct job_set *set, bool is_batch)
{
    bool at_once = cli->args.values[OPTION_SUBMIT_NO_WAIT];
    if (!at_once)
        STEP(job_set_await(cli, set, (struct job_wait){.owned = true}));
    if (at_once && !cli->json)
        for (size_t i = 0; i < set->count; i++)
            terminal_line(stdout, "%s", gpuserve_job_id(set->jobs[i]));
    else
        job_print_set(cli, set, is_batch ? JOBS_IN_ARRAY : JOBS_ALONE);
    return at_once ? OUTCOME_DONE : job_set_judge(cli, set);
}

static enum outcome submit(struct cli *cli, const char *json)
{
    gpuserve_batch *batch = gpuserve_batch_open();
    gpuserve_batch_add_json(batch, json);
    if (cli->args.values[OPTION_SUBMIT_KEY])
        gpuserve_batch_set_key(batch, cli->args.values[OPTION_SUBMIT_KEY]);

    bool is_batch = json[strcspn(json, "[{")] == '[';
    cli->job_is_wrapped = !is_batch;
    struct job_set set = {0};
    enum outcome outcome =
        job_set_submit(cli, batch, cli->args.values[OPTION_SUBMIT_NO_WAIT], &set);
    if (outcome == OUTCOME_DONE)
        outcome = follow(cli, &set, is_batch);
    job_set_free(&set);
    gpuserve_batch_close(batch);
    return outcome;
}

enum outcome cmd_submit(struct cli *cli)
{
    struct text json = {0};
    enum outcome outcome = whole_file_read_job(cli, cli->args.operands[0], &json);
    if (outcome == OUTCOME_DONE)
        outcome = submit(cli, json.chars);
    text_free(&json);
    return outcome;
}
