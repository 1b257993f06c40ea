/* Downloads buffers. */
#include <errno.h>
#include <unistd.h>

#include "src/buffer_path.h"
#include "src/http.h"
#include "src/params.h"
#include "src/tensor.h"

struct ask {
    struct buffer_query query;
    struct http_progress progress;
};

static gpuserve_status read_ask(gpuserve_client *client, const gpuserve_get_params *given,
                                gpuserve_format default_format, struct ask *out)
{
    gpuserve_get_params params;
    CLIENT_TRY(params_read(client, &params, sizeof params, given,
                           SIZE_THROUGH(gpuserve_get_params, reserved)));
    out->progress = (struct http_progress){params.on_progress, params.context};
    out->query = (struct buffer_query){
        .format = params.format ? params.format : default_format,
        .dtype = params.dtype,
        .order = params.order,
    };
    if (params.format == GPUSERVE_FORMAT_SAFETENSORS)
        return client_fail(client, GPUSERVE_ERROR_USAGE, "safetensors is for uploads only");
    if (params.reserved)
        return client_fail(client, GPUSERVE_ERROR_USAGE, "the field `reserved` must be zero");
    return GPUSERVE_OK;
}

static gpuserve_status get(gpuserve_client *client, const char *name, const struct ask *ask,
                           http_sink *sink, void *context)
{
    struct buffer_path path;
    CLIENT_TRY(buffer_path_with_query(client, name, &ask->query, &path));
    return http_perform(client, &(struct http_request){
                                    .method = "GET",
                                    .path = path.chars,
                                    .progress = ask->progress,
                                    .sink = sink,
                                    .context = context,
                                });
}

struct download {
    struct array_type type; /* Its dtype is DTYPE_NONE until the headers are read. */
    struct text bytes;      /* Grows as they come: a header alone makes us allocate nothing. */
};

static gpuserve_status read_type(gpuserve_client *client, struct array_type *type)
{
    if (type->dtype != DTYPE_NONE)
        return GPUSERVE_OK;
    struct error err;
    const char *dtype = http_header(client, "Gpuserve-Dtype");
    if (!dtype || dtype_parse(dtype, &type->dtype, &err) != STATUS_OK)
        return client_fail_reply(client, "has no valid Gpuserve-Dtype header");
    /* A scalar's shape is empty, and HTTP software may drop an empty header. */
    const char *shape = http_header(client, "Gpuserve-Shape");
    if (shape_parse(shape ? shape : "", &type->shape, &err) != STATUS_OK)
        return client_fail_reply(client, "has no valid Gpuserve-Shape header");
    return GPUSERVE_OK;
}

static gpuserve_status collect(gpuserve_client *client, void *context, const char *bytes,
                               size_t size)
{
    struct download *download = context;
    CLIENT_TRY(read_type(client, &download->type));
    if (download->bytes.length + size > array_bytes(&download->type))
        return client_fail_reply(client, "is longer than its shape");
    text_append_bytes(&download->bytes, bytes, size);
    return download->bytes.failed ? client_fail_memory(client) : GPUSERVE_OK;
}

static gpuserve_status download_whole(gpuserve_client *client, const char *name,
                                      const struct ask *ask, struct download *download)
{
    CLIENT_TRY(get(client, name, ask, collect, download));
    CLIENT_TRY(read_type(client, &download->type)); /* An empty array never reached the sink. */
    if (download->bytes.length < array_bytes(&download->type))
        return client_fail_reply(client, "is shorter than its shape");
    return GPUSERVE_OK;
}

gpuserve_status gpuserve_buffer_get(gpuserve_client *client, const char *name,
                                    const gpuserve_get_params *params, gpuserve_tensor **out)
{
    *out = NULL;
    struct ask ask;
    CLIENT_TRY(read_ask(client, params, GPUSERVE_FORMAT_RAW, &ask));
    if (ask.query.format != GPUSERVE_FORMAT_RAW)
        return client_fail(client, GPUSERVE_ERROR_USAGE,
                           "a tensor is raw; for other formats, use gpuserve_buffer_get_fd");

    struct download download = {0};
    gpuserve_status status = download_whole(client, name, &ask, &download);
    if (status != GPUSERVE_OK) {
        text_free(&download.bytes);
        return status;
    }
    return tensor_adopt(client, (struct tensor){download.type, download.bytes.chars}, out);
}

static gpuserve_status write_all(gpuserve_client *client, void *context, const char *bytes,
                                 size_t size)
{
    const int *fd = context;
    for (size_t done = 0; done < size;) {
        CLIENT_TRY(client_check_stop(client));
        ssize_t written = write(*fd, bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return client_fail_file(client, "write", errno);
    }
    return GPUSERVE_OK;
}

gpuserve_status gpuserve_buffer_get_fd(gpuserve_client *client, const char *name, int fd,
                                       const gpuserve_get_params *params)
{
    struct ask ask;
    CLIENT_TRY(read_ask(client, params, GPUSERVE_FORMAT_NPY, &ask));
    return get(client, name, &ask, write_all, &fd);
}
