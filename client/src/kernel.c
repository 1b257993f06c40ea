/* Requests about named kernels. */
#include <string.h>

#include "proto/text/name.h"
#include "src/core/document.h"
#include "src/core/name_pages.h"
#include "src/core/params.h"

static void append_parameter(struct text *path, const char *key, const char *value)
{
    if (!value || path->failed)
        return;
    text_printf(path, "%c%s=", strchr(path->chars, '?') ? '&' : '?', key);
    for (const char *at = value; *at; at++)
        text_printf(path, "%%%02X", (unsigned char)*at);
}

static gpuserve_status send_request(gpuserve_client *client, const char *name,
                                    struct http_request request,
                                    const gpuserve_kernel_params *params)
{
    /* A valid name needs no escaping, and cannot reach another route. */
    if (name_check("kernel", name, &client->error) != STATUS_OK)
        return GPUSERVE_ERROR_USAGE;
    struct text path = {0};
    text_printf(&path, "/v1/kernels/%s", name);
    append_parameter(&path, "language", params->language);
    append_parameter(&path, "entry", params->entry);
    append_parameter(&path, "constants", params->constants);
    request.path = path.chars;
    gpuserve_status status =
        path.failed ? client_fail_memory(client) : document_lend(client, request, params->reply);
    text_free(&path);
    return status;
}

gpuserve_status gpuserve_kernel_put(gpuserve_client *client, const char *name, const void *source,
                                    size_t size, const gpuserve_kernel_params *params)
{
    gpuserve_kernel_params ours;
    CLIENT_TRY(params_read(client, &ours, sizeof ours, params,
                           SIZE_THROUGH(gpuserve_kernel_params, reply)));
    struct source body = source_from_memory(source, size);
    return send_request(client, name, (struct http_request){.method = "PUT", .body = &body}, &ours);
}

gpuserve_status gpuserve_kernel_describe(gpuserve_client *client, const char *name,
                                         const char **reply)
{
    *reply = NULL;
    return send_request(client, name, (struct http_request){.method = "GET"},
                        &(gpuserve_kernel_params){.reply = reply});
}

struct visit {
    gpuserve_kernel_visitor *visit;
    void *context;
};

static gpuserve_status show_kernel(gpuserve_client *client, void *context, struct name_entry *entry)
{
    (void)client;
    const struct visit *caller = context;
    entry->is_last = !caller->visit(caller->context, entry->name, entry->json);
    return GPUSERVE_OK;
}

gpuserve_status gpuserve_kernel_list(gpuserve_client *client, gpuserve_kernel_visitor *visit,
                                     void *context)
{
    return name_pages_visit(client, "kernels", show_kernel, &(struct visit){visit, context});
}

gpuserve_status gpuserve_kernel_free(gpuserve_client *client, const char *name)
{
    return send_request(client, name, (struct http_request){.method = "DELETE"},
                        &(gpuserve_kernel_params){0});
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
