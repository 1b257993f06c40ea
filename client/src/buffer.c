/* Requests about a buffer that move none of its data. */
#include <string.h>

#include "proto/tensor_json.h"
#include "src/buffer_path.h"
#include "src/document.h"
#include "src/params.h"
#include "src/tensor.h"

static bool read_type(const json_t *info, struct array_type *out)
{
    struct error err;
    const char *dtype = json_string_value(json_object_get(info, "dtype"));
    const json_t *shape = json_object_get(info, "shape");
    return dtype && shape && dtype_parse(dtype, &out->dtype, &err) == STATUS_OK &&
           tensor_json_read_shape(shape, &out->shape, &err) == STATUS_OK;
}

gpuserve_status gpuserve_buffer_describe(gpuserve_client *client, const char *name,
                                         gpuserve_buffer_info *info)
{
    size_t struct_size = info->struct_size;
    CLIENT_TRY(params_check_size(client, struct_size, SIZE_THROUGH(gpuserve_buffer_info, bytes)));
    struct buffer_path path;
    CLIENT_TRY(buffer_path_make(client, name, "/info", &path));

    struct document reply;
    CLIENT_TRY(
        document_fetch(client, (struct http_request){.method = "GET", .path = path.chars}, &reply));
    struct array_type type;
    bool valid = read_type(reply.json.root, &type);
    bool durable = json_is_true(json_object_get(reply.json.root, "durable"));
    document_free(&reply);
    if (!valid)
        return client_fail_reply(client, "does not describe a buffer");

    memset(info, 0, struct_size);
    info->struct_size = struct_size;
    info->dtype = dtype_to_public(type.dtype);
    info->rank = type.shape.rank;
    memcpy(info->shape, type.shape.dims, type.shape.rank * sizeof *info->shape);
    info->bytes = array_bytes(&type);
    if (struct_size >= SIZE_THROUGH(gpuserve_buffer_info, durable))
        info->durable = durable;
    return GPUSERVE_OK;
}

gpuserve_status gpuserve_buffer_free(gpuserve_client *client, const char *name)
{
    struct buffer_path path;
    CLIENT_TRY(buffer_path_make(client, name, "", &path));
    return http_perform(client, &(struct http_request){.method = "DELETE", .path = path.chars});
}
