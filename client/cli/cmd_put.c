/* gpuctl put. */
#include "cli/buffers.h"
#include "cli/values.h"

enum outcome cmd_put(struct cli *cli)
{
    const struct args *args = &cli->args;
    const char *name = args->operands[0];
    const char *path = args->operands[1];

    gpuserve_put_params params = {.struct_size = sizeof params};
    struct shape shape = {0};
    STEP(value_dtype(args, OPTION_PUT_DTYPE, &params.dtype));
    STEP(value_order(args, OPTION_PUT_ORDER, &params.order));
    STEP(value_shape(args, OPTION_PUT_SHAPE, &shape));
    if (args->values[OPTION_PUT_SHAPE]) {
        params.rank = shape.rank;
        params.shape = shape.dims;
    }
    /* Other formats show in the contents, but raw bytes can look like anything. */
    if (format_of_path(path) == GPUSERVE_FORMAT_RAW && params.shape)
        params.format = GPUSERVE_FORMAT_RAW;
    STEP(value_format(args, OPTION_PUT_FORMAT, &params.format));
    if (params.format == GPUSERVE_FORMAT_RAW && (!params.dtype || !params.shape))
        return args_misused(args, "raw bytes need --dtype and --shape");

    STEP(buffer_upload(cli, name, path, &params));
    return buffer_print_info(cli, name);
}
