/* Requests about named kernels. */
#include "src/core/document.h"
#include "src/core/name_pages.h"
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
    *reply = NULL;
    CLIENT_TRY(path_start(client, "kernel", name));
    return document_lend(client, (struct http_request){.method = "GET"}, reply);
}

gpuserve_status gpuserve_kernel_list(gpuserve_client *client, gpuserve_kernel_visitor *visit,
                                     void *context)
{
    struct name_pages pages = {client, .kind = "kernel"};
    while (name_pages_next(&pages) && visit(context, pages.name, pages.json.chars))
        continue;
    return name_pages_end(&pages);
}

gpuserve_status gpuserve_kernel_free(gpuserve_client *client, const char *name)
{
    CLIENT_TRY(path_start(client, "kernel", name));
    return document_lend(client, (struct http_request){.method = "DELETE"}, NULL);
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
