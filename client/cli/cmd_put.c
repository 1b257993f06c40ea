/* gpuctl put. */
#include <math.h>
#include <string.h>

#include "cli/buffers.h"
#include "cli/reply.h"
#include "cli/terminal.h"
#include "cli/values.h"

/* The params, and what they point to. */
struct put {
    gpuserve_put_params params;
    struct shape shape;
    uint64_t skip;
    const char *reply;
};

static enum outcome read_table_options(const struct args *args, struct put *put)
{
    put->params.delimiter = args->values[OPTION_PUT_DELIMITER];
    put->params.decimal = args->values[OPTION_PUT_DECIMAL];
    const char *text = args->values[OPTION_PUT_SKIP];
    int64_t skip = 0;
    if (text && strcmp(text, "0") != 0)
        STEP(value_count(args, "--skip", text, &skip));
    put->skip = (uint64_t)skip;
    put->params.skip = text ? &put->skip : NULL;
    return OUTCOME_DONE;
}

/* .npy and JSON show in the contents, which are surer than a name. Raw bytes can look like
 * anything. */
static gpuserve_format default_format(const gpuserve_put_params *params, const char *path)
{
    gpuserve_format format = format_of_path(path);
    if (format_is_table(format) || format == GPUSERVE_FORMAT_SAFETENSORS ||
        (format == GPUSERVE_FORMAT_RAW && params->shape))
        return format;
    bool has_table_option = params->delimiter || params->decimal || params->skip;
    return has_table_option ? GPUSERVE_FORMAT_CSV : GPUSERVE_FORMAT_DEFAULT;
}

static enum outcome read_options(const struct args *args, struct put *put)
{
    gpuserve_put_params *params = &put->params;
    STEP(value_dtype(args, OPTION_PUT_DTYPE, &params->dtype));
    STEP(value_order(args, OPTION_PUT_ORDER, &params->order));
    STEP(value_shape(args, OPTION_PUT_SHAPE, &put->shape));
    STEP(read_table_options(args, put));
    double ttl = 0;
    STEP(value_seconds(args, OPTION_PUT_TTL, &ttl));
    params->ttl_ms = (uint64_t)ceil(ttl * 1000);
    params->durable = args->values[OPTION_PUT_DURABLE] != NULL;
    if (args->values[OPTION_PUT_SHAPE]) {
        params->rank = put->shape.rank;
        params->shape = put->shape.dims;
    }
    params->format = default_format(params, args->operands[1]);
    STEP(value_format(args, OPTION_PUT_FORMAT, &params->format));
    if (params->format == GPUSERVE_FORMAT_RAW && (!params->dtype || !params->shape))
        return args_misused(args, "raw bytes need --dtype and --shape");
    return OUTCOME_DONE;
}

static void print_skipped(const json_t *skipped)
{
    static const struct {
        const char *key, *what;
    } kinds[] = {
        {"header_lines", "header"}, {"comment_lines", "comment"}, {"empty_lines", "empty"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        json_int_t count = json_integer_value(json_object_get(skipped, kinds[i].key));
        if (count > 0)
            terminal_line(stdout, "skipped %lld %s line%s%s%s", count, kinds[i].what,
                          count > 1 ? "s" : "", i == 0 ? ", up to: " : "",
                          i == 0 ? reply_string(skipped, "header") : "");
    }
}

static void print_reply(const json_t *reply)
{
    const json_t *buffers = json_object_get(reply, "buffers");
    if (!buffers)
        buffer_print_line(reply_string(reply, "name"), reply);
    for (size_t i = 0; i < json_array_size(buffers); i++) {
        const json_t *info = json_array_get(buffers, i);
        buffer_print_line(reply_string(info, "name"), info);
    }
    print_skipped(json_object_get(reply, "skipped"));
}

enum outcome cmd_put(struct cli *cli)
{
    struct put put = {.params = {.struct_size = sizeof put.params, .reply = &put.reply}};
    STEP(read_options(&cli->args, &put));
    STEP(buffer_upload(cli, cli->args.operands[0], cli->args.operands[1], &put.params));

    json_t *reply;
    STEP(reply_parse(cli, put.reply, &reply));
    if (cli->json)
        terminal_json(stdout, reply);
    else
        print_reply(reply);
    json_decref(reply);
    return OUTCOME_DONE;
}
