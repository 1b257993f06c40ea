/* Requests that are answered in JSON. */
#include "src/core/document.h"

#include <string.h>

#include "proto/text/name.h"
#include "src/core/params.h"

enum {
    HTTP_NO_CONTENT = 204,
    /* A million elements, the daemon's default limit, take a tenth of this. It is here so that a
     * reply without end cannot use up the caller's memory. */
    MAX_DOCUMENT_BYTES = 256 << 20,
};

static gpuserve_status collect(gpuserve_client *client, void *context, const char *bytes,
                               size_t size)
{
    struct text *text = context;
    if (text->length + size > MAX_DOCUMENT_BYTES)
        return client_fail(client, GPUSERVE_ERROR_PROTOCOL,
                           "the reply is over %s; stream large arrays as .npy or raw bytes",
                           size_text(MAX_DOCUMENT_BYTES).chars);
    text_append_bytes(text, bytes, size);
    return text->failed ? client_fail_memory(client) : GPUSERVE_OK;
}

gpuserve_status document_fetch_text(gpuserve_client *client, struct http_request request,
                                    struct text *out)
{
    request.sink = collect;
    request.context = out;
    return http_perform(client, &request);
}

gpuserve_status document_parse(gpuserve_client *client, struct document *document,
                               enum json_deferral deferral)
{
    if (document->text.length == 0)
        return client_fail_reply(client, "is empty");
    struct error err;
    enum status status =
        json_document_borrow(document->text.chars, document->text.length, (struct json_limits){0},
                             deferral, &document->json, &err);
    if (status == STATUS_OUT_OF_MEMORY)
        return client_fail_memory(client);
    return status == STATUS_OK ? GPUSERVE_OK : client_fail_reply(client, "is not JSON");
}

gpuserve_status document_fetch(gpuserve_client *client, struct http_request request,
                               struct document *out)
{
    *out = (struct document){0};
    gpuserve_status status = document_fetch_text(client, request, &out->text);
    if (status == GPUSERVE_OK && http_status(client) != HTTP_NO_CONTENT)
        status = document_parse(client, out, JSON_DEFER_DATA);
    if (status != GPUSERVE_OK)
        document_free(out);
    return status;
}

void document_free(struct document *document)
{
    text_free(&document->text);
    json_document_free(&document->json);
}

/* Replaces the borrowed reply. This must wait until the request is over, since the caller may have
 * passed the previous reply back in. */
static const char *lend(gpuserve_client *client, struct text text)
{
    text_free(&client->reply);
    client->reply = text;
    return text.chars ? text.chars : "";
}

gpuserve_status document_lend(gpuserve_client *client, struct http_request request,
                              const char **reply)
{
    struct document document;
    CLIENT_TRY(document_fetch(client, request, &document));

    json_document_free(&document.json);
    const char *lent = lend(client, document.text);
    if (reply)
        *reply = lent;
    return GPUSERVE_OK;
}

static gpuserve_status check_target(gpuserve_client *client, const char *method, const char *path)
{
    static const char *const methods[] = {"GET", "POST", "PUT", "DELETE"};
    if (path[0] != '/' || !params_is_word(path) || strchr(path, '#'))
        return client_fail(client, GPUSERVE_ERROR_USAGE,
                           "the path '%s' must start with / and be percent-encoded", path);
    if (name_index(method, methods, COUNT_OF(methods)) < COUNT_OF(methods))
        return GPUSERVE_OK;
    return client_fail(client, GPUSERVE_ERROR_USAGE,
                       "the method '%s' is not GET, POST, PUT or DELETE", method);
}

gpuserve_status gpuserve_request(gpuserve_client *client, const char *method, const char *path,
                                 const char *json, const char **reply)
{
    if (reply)
        *reply = NULL;
    CLIENT_TRY(check_target(client, method, path));

    struct source body = source_from_json(json ? json : "");
    struct http_request request = {.method = method, .path = path, .body = json ? &body : NULL};
    return document_lend(client, request, reply);
}

gpuserve_status gpuserve_request_bytes(gpuserve_client *client, const char *path, const char **body,
                                       size_t *size)
{
    *body = NULL;
    *size = 0;
    CLIENT_TRY(check_target(client, "GET", path));
    struct text text = {0};
    gpuserve_status status =
        document_fetch_text(client, (struct http_request){.method = "GET", .path = path}, &text);
    if (status != GPUSERVE_OK) {
        text_free(&text);
        return status;
    }
    *body = lend(client, text);
    *size = text.length;
    return GPUSERVE_OK;
}
