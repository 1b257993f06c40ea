/* Reads the values on the command line. */
#include "cli/core/values.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/io/need.h"

/* Over eleven days, and few enough for milliseconds to fit in 32 bits. */
enum { MAX_SECONDS = 1000000 };

enum outcome value_count(const struct args *args, const char *what, const char *text, uint64_t *out)
{
    if (!text)
        return OUTCOME_DONE;
    char *end;
    errno = 0;
    long long count = strtoll(text, &end, 10);
    *out = (uint64_t)count;
    if (errno || *end || count < 1)
        return args_misused(args, "%s is '%s', and must be a whole number from 1", what, text);
    return OUTCOME_DONE;
}

enum outcome value_seconds(const struct args *args, enum option_id id, double *out)
{
    const char *text = args->values[id];
    if (!text)
        return OUTCOME_DONE;
    char *end;
    *out = strtod(text, &end);
    if (*end || !(*out > 0 && *out <= MAX_SECONDS))
        return args_misused(args, "--%s is '%s', and must be seconds, above 0 and up to %d",
                            options[id].name, text, MAX_SECONDS);
    return OUTCOME_DONE;
}

enum outcome value_dtype(const struct args *args, enum option_id id, gpuserve_dtype *out)
{
    if (!args->values[id])
        return OUTCOME_DONE;
    enum dtype dtype;
    struct error err;
    if (dtype_parse(args->values[id], &dtype, &err) != STATUS_OK)
        return args_misused(args, "--%s: %s", options[id].name, err.detail);
    *out = gpuserve_dtype_from_name(dtype_name(dtype));
    return OUTCOME_DONE;
}

enum outcome value_shape(const struct args *args, enum option_id id, struct shape *out)
{
    struct error err;
    if (args->values[id] && shape_parse(args->values[id], out, &err) != STATUS_OK)
        return args_misused(args, "--%s: %s", options[id].name, err.detail);
    return OUTCOME_DONE;
}

enum outcome value_order(const struct args *args, enum option_id id, gpuserve_order *out)
{
    const char *text = args->values[id];
    if (!text)
        return OUTCOME_DONE;
    if (strcasecmp(text, "C") != 0 && strcasecmp(text, "F") != 0)
        return args_misused(args, "--%s is '%s', and must be C or F", options[id].name, text);
    *out = strcasecmp(text, "F") == 0 ? GPUSERVE_ORDER_F : GPUSERVE_ORDER_C;
    return OUTCOME_DONE;
}

static gpuserve_format format_named(const char *word)
{
    static const struct {
        const char *word;
        gpuserve_format format;
    } formats[] = {
        {"npy", GPUSERVE_FORMAT_NPY},
        {"json", GPUSERVE_FORMAT_JSON},
        {"raw", GPUSERVE_FORMAT_RAW},
        {"bin", GPUSERVE_FORMAT_RAW},
        {"csv", GPUSERVE_FORMAT_CSV},
        {"tsv", GPUSERVE_FORMAT_TSV},
        {"safetensors", GPUSERVE_FORMAT_SAFETENSORS},
        {"npz", GPUSERVE_FORMAT_NPZ},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(word, formats[i].word) == 0)
            return formats[i].format;
    return GPUSERVE_FORMAT_DEFAULT;
}

enum outcome value_format(const struct args *args, enum option_id id, gpuserve_format *out)
{
    const char *text = args->values[id];
    if (!text)
        return OUTCOME_DONE;
    *out = format_named(text);
    if (*out == GPUSERVE_FORMAT_DEFAULT)
        return args_misused(args, "--%s is '%s', and must be %scsv, tsv, npy, json or raw",
                            options[id].name, text,
                            id == OPTION_PUT_FORMAT ? "npz, safetensors, " : "");
    return OUTCOME_DONE;
}

enum outcome value_csv(const struct args *args, gpuserve_put_params *params, uint64_t *skip,
                       bool *any)
{
    params->delimiter = args_value(args, "delimiter");
    params->decimal = args_value(args, "decimal");
    params->empty_rows = args_value(args, "empty-rows");
    params->columns = args_value(args, "columns");
    params->charset = args_value(args, "charset");
    const char *text = args_value(args, "skip");
    *skip = 0;
    if (text && strcmp(text, "0") != 0)
        STEP(value_count(args, "--skip", text, skip));
    params->skip = text ? skip : NULL;
    *any = value_has_csv_option(args);
    return OUTCOME_DONE;
}

/* A charset may be that of JSON. */
bool value_has_csv_option(const struct args *args)
{
    return args_value(args, "delimiter") || args_value(args, "decimal") ||
           args_value(args, "empty-rows") || args_value(args, "columns") ||
           args_value(args, "skip");
}

gpuserve_format format_of_path(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot ? format_named(dot + 1) : GPUSERVE_FORMAT_DEFAULT;
}

gpuserve_format format_of_upload(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (!dot || strcasecmp(dot, ".gz") != 0)
        return format_of_path(path);
    char *inner = strndup(path, (size_t)(dot - path));
    need_memory(inner != NULL);
    gpuserve_format format = format_of_path(inner);
    free(inner);
    return format == GPUSERVE_FORMAT_RAW ? GPUSERVE_FORMAT_DEFAULT : format;
}

bool format_has_many_tensors(gpuserve_format format)
{
    return format == GPUSERVE_FORMAT_SAFETENSORS || format == GPUSERVE_FORMAT_NPZ;
}

bool format_is_table(gpuserve_format format)
{
    return format == GPUSERVE_FORMAT_CSV || format == GPUSERVE_FORMAT_TSV;
}
