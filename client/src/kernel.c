/* Requests about named kernels. */
#include "src/core/document.h"
#include "src/core/item.h"
#include "src/core/params.h"
#include "src/core/path.h"

gpuserve_status gpuserve_kernel_put(gpuserve_client *client, const char *name, const void *source,
                                    size_t size, const gpuserve_kernel_params *params)
{
    gpuserve_kernel_params ours;
    CLIENT_TRY(params_read(client, &ours, sizeof ours, params,
                           SIZE_THROUGH(gpuserve_kernel_params, reply)));
    CLIENT_TRY(path_start(client, "kernel", name));
    path_add(client, "language", ours.language);
    path_add(client, "entry", ours.entry);
    path_add(client, "constants", ours.constants);
    struct source body = source_from_memory(source, size);
    return document_lend(client, (struct http_request){.method = "PUT", .body = &body}, ours.reply);
}

gpuserve_status gpuserve_kernel_describe(gpuserve_client *client, const char *name,
                                         const char **reply)
{
    return item_get(client, "kernel", name, NULL, reply);
}

gpuserve_status gpuserve_kernel_list(gpuserve_client *client, gpuserve_kernel_visitor *visit,
                                     void *context)
{
    return item_list(client, "kernel", visit, context);
}

gpuserve_status gpuserve_kernel_free(gpuserve_client *client, const char *name)
{
    return item_free(client, "kernel", name);
}

static uint32_t read_place(const json_t *diagnostic, const char *key)
{
    json_int_t value = json_integer_value(json_object_get(diagnostic, key));
    return value > 0 && value <= UINT32_MAX ? (uint32_t)value : 0;
}

const char *gpuserve_client_diagnostic(const gpuserve_client *client, size_t index, uint32_t *line,
                                       uint32_t *column)
{
    const json_t *diagnostic = json_array_get(client->diagnostics, index);
    *line = read_place(diagnostic, "line");
    *column = read_place(diagnostic, "column");
    return json_string_value(json_object_get(diagnostic, "message"));
}
