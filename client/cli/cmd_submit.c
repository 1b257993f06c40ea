/* gpuctl submit. */
#include <string.h>

#include "cli/interrupt.h"
#include "cli/job_print.h"
#include "cli/need.h"
#include "cli/terminal.h"

enum { MAX_FILE_BYTES = 256 << 20 }; /* Far above what a daemon takes, unless it is set to. */

static enum outcome read_stream(const struct cli *cli, FILE *file, const char *path,
                                struct text *out)
{
    char block[BUFSIZ];
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;) {
        if (memchr(block, '\0', size))
            return cli_fail(cli, GPUSERVE_ERROR_BAD_REQUEST,
                            "%s is binary, and a job is JSON in UTF-8; upload data with gpuctl put",
                            path);
        if (out->length + size > MAX_FILE_BYTES)
            return cli_fail(cli, GPUSERVE_ERROR_TOO_LARGE,
                            "%s is over %s; upload data with gpuctl put", path,
                            size_text(MAX_FILE_BYTES).chars);
        text_append_bytes(out, block, size);
    }
    if (interrupt_signal())
        return cli_fail(cli, GPUSERVE_ERROR_INTERRUPTED, "interrupted");
    return ferror(file) ? cli_fail_file(cli, "read", path) : OUTCOME_DONE;
}

static enum outcome read_operand(const struct cli *cli, const char *operand, struct text *out)
{
    bool is_inline = operand[0] == '{' || operand[0] == '[';
    text_append(out, is_inline ? operand : "");
    if (is_inline)
        return OUTCOME_DONE;
    if (strcmp(operand, "-") == 0)
        return read_stream(cli, stdin, "standard input", out);
    FILE *file = fopen(operand, "r");
    if (!file)
        return cli_fail_file(cli, "read", operand);
    enum outcome outcome = read_stream(cli, file, operand, out);
    fclose(file);
    return outcome;
}

static enum outcome follow(struct cli *cli, const struct job_set *set, bool is_batch)
{
    bool at_once = cli->args.values[OPTION_SUBMIT_NO_WAIT];
    if (!at_once)
        STEP(job_set_await(cli, set, (struct job_wait){.owned = true}));
    if (at_once && !cli->json)
        for (size_t i = 0; i < set->count; i++)
            terminal_line(stdout, "%s", gpuserve_job_id(set->jobs[i]));
    else
        job_print_set(cli, set, is_batch ? "[" : "", is_batch ? "]" : "");
    return at_once ? OUTCOME_DONE : job_set_judge(cli, set);
}

static enum outcome submit(struct cli *cli, const char *json)
{
    gpuserve_batch *batch = gpuserve_batch_open();
    gpuserve_batch_add_json(batch, json);
    if (cli->args.values[OPTION_SUBMIT_KEY])
        gpuserve_batch_set_key(batch, cli->args.values[OPTION_SUBMIT_KEY]);

    struct job_set set = {0};
    enum outcome outcome =
        job_set_submit(cli, batch, cli->args.values[OPTION_SUBMIT_NO_WAIT], &set);
    if (outcome == OUTCOME_DONE)
        outcome = follow(cli, &set, json[strcspn(json, "[{")] == '[');
    job_set_free(&set);
    gpuserve_batch_close(batch);
    return outcome;
}

enum outcome cmd_submit(struct cli *cli)
{
    struct text json = {0};
    enum outcome outcome = read_operand(cli, cli->args.operands[0], &json);
    need_memory(!json.failed);
    if (outcome == OUTCOME_DONE)
        outcome = submit(cli, json.chars);
    text_free(&json);
    return outcome;
}
