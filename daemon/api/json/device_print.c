/* Writes which device the daemon has. */
#include "api/json/print.h"

#include "proto/json/writer.h"

void device_print_identity(struct text *out, const struct caps *caps)
{
    json_write_string(out, "name", caps->name);
    json_write_string(out, "type", device_type_name(caps->type));
    json_write_string(out, "driver", caps->driver);
    json_write_string(out, "vulkan_version", caps->vulkan_version);
    json_write_count(out, "memory_bytes", caps->memory_bytes);
}
