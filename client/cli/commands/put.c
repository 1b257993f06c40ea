/* gpuctl put. */
#include <math.h>

#include "cli/buffers/buffers.h"
#include "cli/core/reply.h"
#include "cli/core/values.h"
#include "cli/io/terminal.h"

/* The params, and what they point to. */
struct put {
    gpuserve_put_params params;
    struct shape shape;
    uint64_t skip;
    const char *reply;
};

/* The daemon recognises .npy and JSON by their contents, which is surer than a file's name. Other
 * formats go by the name, since raw bytes can look like anything. */
static gpuserve_format default_format(const gpuserve_put_params *params, const char *path,
                                      bool has_csv_option)
{
    gpuserve_format format = format_of_upload(path);
    if (format_is_table(format) || format_has_many_tensors(format) ||
        (format == GPUSERVE_FORMAT_RAW && params->shape))
        return format;
    return has_csv_option ? GPUSERVE_FORMAT_CSV : GPUSERVE_FORMAT_DEFAULT;
}

static enum outcome read_options(const struct args *args, struct put *put)
{
    gpuserve_put_params *params = &put->params;
    STEP(value_dtype(args, OPTION_PUT_DTYPE, &params->dtype));
    STEP(value_order(args, OPTION_PUT_ORDER, &params->order));
    STEP(value_shape(args, OPTION_PUT_SHAPE, &put->shape));
    bool has_csv_option = false;
    STEP(value_csv(args, params, &put->skip, &has_csv_option));
    double ttl = 0;
    STEP(value_seconds(args, OPTION_PUT_TTL, &ttl));
    params->ttl_ms = (uint64_t)ceil(ttl * 1000);
    params->durable = args->values[OPTION_PUT_DURABLE] != NULL;
    params->if_none_match = args->values[OPTION_PUT_NO_REPLACE] ? "*" : NULL;
    if (args->values[OPTION_PUT_SHAPE]) {
        params->rank = put->shape.rank;
        params->shape = put->shape.dims;
    }
    params->format = default_format(params, args->operands[1], has_csv_option);
    STEP(value_format(args, OPTION_PUT_FORMAT, &params->format));
    if (params->format == GPUSERVE_FORMAT_RAW && (!params->dtype || !params->shape))
        return args_misused(args, "raw bytes need --dtype and --shape");
    return OUTCOME_DONE;
}

/* Visits the buffer that a reply describes, or each of a model's. */
static void visit_buffers(const json_t *reply, void (*visit)(const json_t *info))
{
    const json_t *buffers = json_object_get(reply, "buffers");
    if (!buffers)
        visit(reply);
    for (size_t i = 0; i < json_array_size(buffers); i++)
        visit(json_array_get(buffers, i));
}

static void note_ttl(const json_t *info)
{
    double ttl = reply_number(info, "ttl");
    if (ttl > 0)
        terminal_line(stderr,
                      "gpuctl: %s keeps its earlier ttl, and is freed once it has gone unused for "
                      "%.15g s; to be rid of the ttl, rm the buffer and put it again",
                      reply_string(info, "name"), ttl);
}

enum outcome cmd_put(struct cli *cli)
{
    struct put put = {.params = {.struct_size = sizeof put.params, .reply = &put.reply}};
    STEP(read_options(&cli->args, &put));
    STEP(buffer_upload(cli, cli->args.operands[0], cli->args.operands[1], &put.params));

    json_t *reply;
    STEP(reply_parse(cli, put.reply, &reply));
    if (cli->json) {
        terminal_json(stdout, reply);
    } else {
        visit_buffers(reply, buffer_print_line);
        buffer_print_notes(stdout, "", reply);
        if (!put.params.ttl_ms)
            visit_buffers(reply, note_ttl);
    }
    json_decref(reply);
    return OUTCOME_DONE;
}
