/* Writes a buffer's info object. */
#include "api/json/print.h"

#include "proto/json/writer.h"

void buffer_print_fields(struct text *out, const struct buffer_info *info)
{
    static const char *const states[] = {
        [BUFFER_READY] = "ready", [BUFFER_PENDING] = "pending", [BUFFER_INVALID] = "invalid"};
    json_write_string(out, "name", info->name);
    json_write_string(out, "dtype", dtype_name(info->type.dtype));
    json_write_shape(out, "shape", &info->type.shape);
    json_write_count(out, "bytes", array_bytes(&info->type));
    json_write_string(out, "state", states[info->state]);
    json_write_bool(out, "durable", info->durable);
    if (info->ttl_ns)
        json_write_millionths(out, "ttl", (info->ttl_ns + 999) / 1000);
}

void buffer_print_info(struct text *out, const struct buffer_info *info)
{
    json_write_object(out, NULL);
    buffer_print_fields(out, info);
    json_write_object_end(out);
}
