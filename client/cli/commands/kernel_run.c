/* gpuctl kernel run. */
#include <string.h>

#include "cli/commands/kernel.h"
#include "cli/core/diagnostics.h"
#include "cli/core/values.h"
#include "cli/io/need.h"
#include "cli/jobs/job.h"
#include "cli/jobs/job_print.h"
#include "cli/jobs/operand.h"
#include "proto/json/json.h"
#include "proto/text/name.h"

struct run {
    struct listing listing;
    struct operand *operands; /* Of the bindings that are not new buffers. */
    size_t operand_count;
    struct text job;
    struct text returns; /* Of the temporaries that the bindings make. */
};

static bool is_source_file(const char *word)
{
    static const char *const extensions[] = {".wgsl", ".glsl", ".comp", ".spv"};
    const char *dot = strrchr(word, '.');
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
        if (strcmp(dot, extensions[i]) == 0)
            return true;
    return strchr(word, '/') || strcmp(word, "-") == 0;
}

static enum outcome write_kernel(struct cli *cli, struct run *run)
{
    const struct args *args = &cli->args;
    const char *word = args->operands[1];
    text_append(&run->job, "{\"op\":\"run\"");
    job_add_string(&run->job, "language", args->values[OPTION_KERNEL_LANGUAGE]);
    job_add_string(&run->job, "entry", args->values[OPTION_KERNEL_ENTRY]);
    if (!is_source_file(word)) {
        job_add_string(&run->job, "kernel", word);
        return OUTCOME_DONE;
    }
    STEP(listing_read(cli, word, &run->listing));
    if (strlen(run->listing.contents.chars) < run->listing.contents.length)
        return args_misused(args, "%s is not text; give SPIR-V a name first, with kernel put",
                            word);
    cli->listing = &run->listing;
    job_add_string(&run->job, "source", run->listing.contents.chars);
    return OUTCOME_DONE;
}

static enum outcome write_extents(const struct args *args, enum option_id id, struct text *job)
{
    struct shape extents;
    STEP(value_shape(args, id, &extents));
    if (args->values[id])
        text_printf(job, ",\"%s\":%s", options[id].name, shape_text(&extents).chars);
    return OUTCOME_DONE;
}

static enum outcome write_json(const struct args *args, enum option_id id, struct text *job)
{
    if (!args->values[id])
        return OUTCOME_DONE;
    struct operand json;
    STEP(operand_parse(args, args->values[id], OPERAND_JSON, &json));
    text_printf(job, ",\"%s\":", options[id].name);
    operand_append(job, &json);
    return OUTCOME_DONE;
}

/* NAME:DTYPE:SHAPE, which is cut up in place. */
static enum outcome write_zeros(const struct args *args, char *word, struct run *run)
{
    const char *name = strsep(&word, ":");
    const char *dtype = strsep(&word, ":");
    struct shape shape;
    struct error err;
    if (!word)
        return args_misused(args, "a new buffer is NAME:DTYPE:SHAPE, as in y:f32:1000");
    if (name_check_operand(name, &err) != STATUS_OK || shape_parse(word, &shape, &err) != STATUS_OK)
        return args_misused(args, "%s", err.detail);
    text_printf(&run->job, "{\"out\":\"%s\",\"shape\":%s", name, shape_text(&shape).chars);
    job_add_string(&run->job, "dtype", dtype);
    text_append(&run->job, "}");
    if (name_is_temporary(name))
        text_printf(&run->returns, "%s\"%s\"", run->returns.length ? "," : "", name);
    return OUTCOME_DONE;
}

/* Where the = of VARIABLE=X is, or NULL. */
static char *find_equals(char *word)
{
    char *equals = word + strcspn(word, "=[{/");
    return *equals == '=' ? equals : NULL;
}

static enum outcome write_binding(const struct args *args, char *word, bool by_name,
                                  struct run *run)
{
    char *equals = find_equals(word);
    if (by_name != (equals != NULL))
        return args_misused(args, "write every binding as VARIABLE=X, or none of them");
    if (equals) {
        *equals = '\0';
        json_append_string(&run->job, word);
        text_append(&run->job, ":");
        word = equals + 1;
    }
    enum operand_kind kind = operand_kind_of(word);
    if (kind == OPERAND_BUFFER && strchr(word, ':'))
        return write_zeros(args, word, run);
    struct operand *operand = &run->operands[run->operand_count++];
    STEP(operand_parse(args, word, kind, operand));
    operand_append(&run->job, operand);
    return OUTCOME_DONE;
}

static enum outcome write_job(struct cli *cli, struct run *run)
{
    const struct args *args = &cli->args;
    if (!args->values[OPTION_KERNEL_THREADS] == !args->values[OPTION_KERNEL_GROUPS])
        return args_misused(args, "kernel run takes either --threads or --groups");
    STEP(write_kernel(cli, run));
    STEP(write_extents(args, OPTION_KERNEL_THREADS, &run->job));
    STEP(write_extents(args, OPTION_KERNEL_GROUPS, &run->job));
    STEP(write_json(args, OPTION_KERNEL_PUSH, &run->job));
    STEP(write_json(args, OPTION_KERNEL_CONSTANTS, &run->job));

    bool by_name = args->operand_count > 2 && find_equals(args->operands[2]);
    text_append(&run->job, by_name ? ",\"bindings\":{" : ",\"bindings\":[");
    for (int i = 2; i < args->operand_count; i++) {
        text_append(&run->job, i > 2 ? "," : "");
        STEP(write_binding(args, args->operands[i], by_name, run));
    }
    text_printf(&run->job, "%c,\"return\":[%s]}", by_name ? '}' : ']',
                run->returns.length ? run->returns.chars : "");
    need_memory(!run->job.failed && !run->returns.failed);
    return OUTCOME_DONE;
}

static enum outcome execute(struct cli *cli, struct run *run, gpuserve_job **job)
{
    STEP(write_job(cli, run));
    STEP(operands_upload(cli, run->operands, run->operand_count));
    STEP(job_run(cli, run->job.chars, job));
    return cli_check(cli, gpuserve_job_result(cli->client, *job));
}

enum outcome kernel_run(struct cli *cli)
{
    struct run run = {.operands = calloc((size_t)cli->args.operand_count, sizeof *run.operands)};
    need_memory(run.operands != NULL);
    gpuserve_job *job = NULL;
    enum outcome outcome = execute(cli, &run, &job);
    cli->listing = NULL;
    operands_free(cli, run.operands, run.operand_count);
    if (outcome == OUTCOME_DONE)
        job_print_set(cli, &(struct job_set){&job, 1}, "", "");
    gpuserve_job_close(job);
    text_free(&run.listing.contents);
    text_free(&run.job);
    text_free(&run.returns);
    free(run.operands);
    return outcome;
}
