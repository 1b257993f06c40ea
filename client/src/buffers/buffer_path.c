/* The path and query of a request about one buffer. */
#include "src/buffers/buffer_path.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "src/core/params.h"

static const char *const formats[] = {
    [GPUSERVE_FORMAT_RAW] = "raw",   [GPUSERVE_FORMAT_NPY] = "npy",
    [GPUSERVE_FORMAT_JSON] = "json", [GPUSERVE_FORMAT_CSV] = "csv",
    [GPUSERVE_FORMAT_TSV] = "tsv",   [GPUSERVE_FORMAT_SAFETENSORS] = "safetensors",
    [GPUSERVE_FORMAT_NPZ] = "npz",
};

/* Longer than any delimiter's name, and short enough to fit a path when escaped. */
enum { MAX_MARK_LENGTH = 16 };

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
    if (query->durable && query->not_durable)
        return client_fail(client, GPUSERVE_ERROR_USAGE, "set durable or not_durable, not both");
    return GPUSERVE_OK;
}

static gpuserve_status make_model_path(gpuserve_client *client, const char *prefix,
                                       struct buffer_path *out)
{
    if (*prefix && name_check("the prefix of a buffer", prefix, &client->error) != STATUS_OK)
        return GPUSERVE_ERROR_USAGE;
    snprintf(out->chars, sizeof out->chars, "/v1/buffers?prefix=%s", prefix);
    return GPUSERVE_OK;
}

static gpuserve_status append_mark(gpuserve_client *client, struct buffer_path *path,
                                   const char *key, const char *mark)
{
    if (!mark)
        return GPUSERVE_OK;
    if (strlen(mark) > MAX_MARK_LENGTH)
        return client_fail(client, GPUSERVE_ERROR_USAGE,
                           "%s is '%.40s', and must be one character or its name", key, mark);
    char *escaped = curl_easy_escape(client->curl, mark, 0);
    if (!escaped)
        return client_fail_memory(client);
    append_parameter(path, key, escaped);
    curl_free(escaped);
    return GPUSERVE_OK;
}

gpuserve_status buffer_path_with_query(gpuserve_client *client, const char *name,
                                       const struct buffer_query *query, struct buffer_path *out)
{
    CLIENT_TRY(query->format == GPUSERVE_FORMAT_SAFETENSORS || query->format == GPUSERVE_FORMAT_NPZ
                   ? make_model_path(client, name, out)
                   : buffer_path_make(client, name, "", out));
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
    if (query->ttl_ms)
        append_parameter(out, "ttl", seconds_text(query->ttl_ms).chars);
    if (query->durable || query->not_durable)
        append_parameter(out, "durable", query->durable ? "true" : "false");
    if (query->zeros)
        append_parameter(out, "zeros", "true");
    if (query->skip) {
        append_parameter(out, "skip", "");
        append(out, "%" PRIu64, *query->skip);
    }
    CLIENT_TRY(append_mark(client, out, "delimiter", query->delimiter));
    return append_mark(client, out, "decimal", query->decimal);
}
