/* Uploads buffers. */
#include "src/buffers/buffer_path.h"
#include "src/core/document.h"
#include "src/core/params.h"

/* For a value of any length, which a buffer_path has no room for. */
static void append_parameter(gpuserve_client *client, struct text *target, const char *key,
                             const char *value)
{
    if (!value || target->failed)
        return;
    char *escaped = curl_easy_escape(client->curl, value, 0);
    if (escaped)
        text_printf(target, "%c%s=%s", strchr(target->chars, '?') ? '&' : '?', key, escaped);
    target->failed |= !escaped;
    curl_free(escaped);
}

static gpuserve_status send_body(gpuserve_client *client, const struct text *target,
                                 struct source *body, const gpuserve_put_params *params)
{
    if (target->failed)
        return client_fail_memory(client);
    struct http_request request = {
        .method = "PUT",
        .path = target->chars,
        .body = body,
        .if_match = params->if_match,
        .if_none_match = params->if_none_match,
        .progress = {params->on_progress, params->context},
    };
    return params->reply ? document_lend(client, request, params->reply)
                         : http_perform(client, &request);
}

/* With no body, it makes zeros. */
static gpuserve_status put(gpuserve_client *client, const char *name, struct source *body,
                           const gpuserve_put_params *given, gpuserve_format default_format)
{
    static const uint64_t scalar_shape[1];

    gpuserve_put_params params;
    CLIENT_TRY(params_read(client, &params, sizeof params, given,
                           SIZE_THROUGH(gpuserve_put_params, shape)));
    if ((params.if_match && !params_is_word(params.if_match)) ||
        (params.if_none_match && !params_is_word(params.if_none_match)))
        return client_fail(client, GPUSERVE_ERROR_USAGE,
                           "if_match and if_none_match must each be NULL, \"*\" or an ETag from "
                           "gpuserve_client_etag");
    struct buffer_query query = {
        .format = params.format ? params.format : default_format,
        .dtype = params.dtype,
        .order = params.order,
        .rank = params.rank,
        .shape = params.shape,
        .delimiter = params.delimiter,
        .decimal = params.decimal,
        .skip = params.skip,
        .ttl_ms = params.ttl_ms,
        .durable = params.durable != 0,
        .not_durable = params.not_durable != 0,
        .zeros = !body,
    };
    if ((query.format == GPUSERVE_FORMAT_RAW || query.zeros) && query.rank == 0)
        query.shape = scalar_shape;

    struct buffer_path path;
    CLIENT_TRY(buffer_path_with_query(client, name, &query, &path));
    struct text target = {0};
    text_append(&target, path.chars);
    append_parameter(client, &target, "empty_rows", params.empty_rows);
    append_parameter(client, &target, "columns", params.columns);
    append_parameter(client, &target, "charset", params.charset);
    gpuserve_status status = send_body(client, &target, body, &params);
    text_free(&target);
    return status;
}

gpuserve_status gpuserve_buffer_put(gpuserve_client *client, const char *name, const void *data,
                                    size_t size, const gpuserve_put_params *params)
{
    if (!data && size > 0)
        return client_fail(client, GPUSERVE_ERROR_USAGE, "size is %zu, but data is NULL", size);
    struct source body = source_from_memory(data, size);
    /* Never guessed: a caller's numbers may happen to spell JSON. */
    return put(client, name, &body, params, GPUSERVE_FORMAT_RAW);
}

gpuserve_status gpuserve_buffer_put_fd(gpuserve_client *client, const char *name, int fd,
                                       const gpuserve_put_params *params)
{
    struct source body;
    CLIENT_TRY(source_from_fd(client, fd, &body));
    return put(client, name, &body, params, GPUSERVE_FORMAT_DEFAULT);
}

gpuserve_status gpuserve_buffer_put_zeros(gpuserve_client *client, const char *name,
                                          const gpuserve_put_params *params)
{
    return put(client, name, NULL, params, GPUSERVE_FORMAT_DEFAULT);
}

const char *gpuserve_client_etag(const gpuserve_client *client)
{
    return client->etag;
}
