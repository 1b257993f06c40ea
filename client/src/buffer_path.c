/* The path and query of a request about one buffer. */
#include "src/buffer_path.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *const formats[] = {
    [GPUSERVE_FORMAT_RAW] = "raw",
    [GPUSERVE_FORMAT_NPY] = "npy",
    [GPUSERVE_FORMAT_JSON] = "json",
};

PRINTF_LIKE(2, 3) static void append(struct buffer_path *path, const char *format, ...)
{
    size_t length = strlen(path->chars);
    va_list args;
    va_start(args, format);
    vsnprintf(path->chars + length, sizeof path->chars - length, format, args);
    va_end(args);
}

static void append_parameter(struct buffer_path *path, const char *key, const char *value)
{
    append(path, "%c%s=%s", strchr(path->chars, '?') ? '&' : '?', key, value);
}

gpuserve_status buffer_path_make(gpuserve_client *client, const char *name, const char *tail,
                                 struct buffer_path *out)
{
    out->chars[0] = '\0';
    /* A valid name needs no escaping, and cannot reach another route. */
    if (name_check("buffer", name, &client->error) != STATUS_OK)
        return GPUSERVE_ERROR_USAGE;
    append(out, "/v1/buffers/%s%s", name, tail);
    return GPUSERVE_OK;
}

static gpuserve_status fail_enum(gpuserve_client *client, const char *field, int value)
{
    return client_fail(client, GPUSERVE_ERROR_USAGE, "%s is %d, which is not a gpuserve_%s", field,
                       value, field);
}

static gpuserve_status check_query(gpuserve_client *client, const struct buffer_query *query)
{
    if ((size_t)query->format >= COUNT_OF(formats))
        return fail_enum(client, "format", (int)query->format);
    if (query->dtype && !gpuserve_dtype_name(query->dtype))
        return fail_enum(client, "dtype", (int)query->dtype);
    if (query->order != GPUSERVE_ORDER_C && query->order != GPUSERVE_ORDER_F)
        return fail_enum(client, "order", (int)query->order);
    if (query->rank > GPUSERVE_MAX_RANK)
        return client_fail(client, GPUSERVE_ERROR_USAGE, "rank is %zu, and the most is %d",
                           query->rank, GPUSERVE_MAX_RANK);
    if (query->rank > 0 && !query->shape)
        return client_fail(client, GPUSERVE_ERROR_USAGE, "rank is %zu, but shape is NULL",
                           query->rank);
    return GPUSERVE_OK;
}

gpuserve_status buffer_path_with_query(gpuserve_client *client, const char *name,
                                       const struct buffer_query *query, struct buffer_path *out)
{
    CLIENT_TRY(buffer_path_make(client, name, "", out));
    CLIENT_TRY(check_query(client, query));
    if (query->format)
        append_parameter(out, "format", formats[query->format]);
    if (query->dtype)
        append_parameter(out, "dtype", gpuserve_dtype_name(query->dtype));
    if (query->order == GPUSERVE_ORDER_F)
        append_parameter(out, "order", "F");
    if (query->shape)
        append_parameter(out, "shape", "");
    for (size_t i = 0; query->shape && i < query->rank; i++)
        append(out, "%s%" PRIu64, i ? "," : "", query->shape[i]);
    return GPUSERVE_OK;
}
