/* Opens and closes clients, and keeps their last error. */
#include "src/core/client.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/text/name.h"
#include "src/core/params.h"

enum { DEFAULT_CONNECT_TIMEOUT_MS = 10000 };

const char *gpuserve_version(void)
{
    return GPUSERVE_VERSION;
}

gpuserve_status client_fail(gpuserve_client *client, gpuserve_status status, const char *format,
                            ...)
{
    char detail[sizeof client->error.detail];
    va_list args;
    va_start(args, format);
    vsnprintf(detail, sizeof detail, format, args);
    va_end(args);
    json_decref(client->diagnostics);
    client->diagnostics = NULL;
    /* error_set makes the text valid UTF-8. Its own status has no use here. */
    client->error.status = error_set(&client->error, STATUS_INTERNAL, "%s", detail);
    return status;
}

gpuserve_status client_fail_memory(gpuserve_client *client)
{
    return client_fail(client, GPUSERVE_ERROR_HOST_MEMORY, "%s", gpuserve_client_error(NULL));
}

gpuserve_status client_fail_reply(gpuserve_client *client, const char *what)
{
    return client_fail(client, GPUSERVE_ERROR_PROTOCOL,
                       "the reply from %s %s; check that it is a gpuserve daemon",
                       client->endpoint.name, what);
}

gpuserve_status client_fail_file(gpuserve_client *client, const char *verb, int errnum)
{
    char reason[128];
    return client_fail(client, GPUSERVE_ERROR_FILE, "cannot %s the file: %s", verb,
                       strerror_r(errnum, reason, sizeof reason));
}

gpuserve_status client_check_stop(gpuserve_client *client)
{
    if (client->should_stop && client->should_stop(client->context))
        return client_fail(client, GPUSERVE_ERROR_INTERRUPTED, "interrupted");
    return GPUSERVE_OK;
}

const char *gpuserve_client_error(const gpuserve_client *client)
{
    return client ? client->error.detail : "this process is out of memory";
}

const char *gpuserve_client_error_pointer(const gpuserve_client *client)
{
    return client ? client->error.pointer : "";
}

const char *gpuserve_client_boot(const gpuserve_client *client)
{
    return client->boot;
}

bool headers_add(struct curl_slist **headers, const char *start, const char *value)
{
    if (!value)
        return true;
    struct text line = {0};
    text_append(&line, start);
    text_append(&line, value);
    struct curl_slist *longer = line.failed ? NULL : curl_slist_append(*headers, line.chars);
    text_free(&line);
    if (longer)
        *headers = longer;
    return longer != NULL;
}

static gpuserve_status add_headers(gpuserve_client *client, const gpuserve_client_params *params)
{
    const char *name = params->namespace_name;
    if (name && name_check("namespace", name, &client->error) != STATUS_OK)
        return GPUSERVE_ERROR_USAGE;
    if (params->token && !params_is_word(params->token)) /* The message leaves the secret out. */
        return client_fail(client, GPUSERVE_ERROR_USAGE,
                           "a token must be printable ASCII, with no space or line end");
    bool added = headers_add(&client->headers, "User-Agent: libgpuserve/", GPUSERVE_VERSION) &&
                 headers_add(&client->headers, "Gpuserve-Namespace: ", name) &&
                 headers_add(&client->headers, "Authorization: Bearer ", params->token);
    return added ? GPUSERVE_OK : client_fail_memory(client);
}

/* libcurl looks where it was built to, which is nowhere once it has been bundled. */
static const char *find_system_authorities(void)
{
    static const char *const paths[] = {"/etc/ssl/certs/ca-certificates.crt",
                                        "/etc/pki/tls/certs/ca-bundle.crt",
                                        "/etc/ssl/ca-bundle.pem"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (access(paths[i], R_OK) == 0)
            return paths[i];
    return NULL;
}

static gpuserve_status choose_authorities(gpuserve_client *client, const char *ca_file)
{
    char reason[128];
    if (ca_file && access(ca_file, R_OK) != 0)
        return client_fail(client, GPUSERVE_ERROR_USAGE, "cannot read the CA file %s: %s", ca_file,
                           strerror_r(errno, reason, sizeof reason));
    client->ca_file_only = ca_file != NULL;
    const char *path = ca_file ? ca_file : find_system_authorities();
    client->ca_file = path ? strdup(path) : NULL;
    return path && !client->ca_file ? client_fail_memory(client) : GPUSERVE_OK;
}

static gpuserve_status start_curl(gpuserve_client *client)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return client_fail_memory(client);
    client->curl = curl_easy_init();
    if (client->curl)
        return GPUSERVE_OK;
    curl_global_cleanup();
    return client_fail_memory(client);
}

gpuserve_status gpuserve_client_open(const gpuserve_client_params *given, gpuserve_client **out)
{
    gpuserve_client *client = *out = calloc(1, sizeof *client);
    if (!client)
        return GPUSERVE_ERROR_HOST_MEMORY;

    gpuserve_client_params params;
    CLIENT_TRY(params_read(client, &params, sizeof params, given,
                           SIZE_THROUGH(gpuserve_client_params, context)));
    client->connect_timeout_ms =
        params.connect_timeout_ms ? params.connect_timeout_ms : DEFAULT_CONNECT_TIMEOUT_MS;
    client->timeout_ms = params.timeout_ms;
    client->retry_ms = params.retry_ms;
    client->should_stop = params.should_stop;
    client->context = params.context;

    const char *url = params.url ? params.url : GPUSERVE_DEFAULT_URL;
    if (endpoint_parse(url, &client->endpoint, &client->error) != STATUS_OK)
        return client->error.status == STATUS_OUT_OF_MEMORY ? client_fail_memory(client)
                                                            : GPUSERVE_ERROR_USAGE;
    if (client->endpoint.tls)
        CLIENT_TRY(choose_authorities(client, params.ca_file));
    CLIENT_TRY(add_headers(client, &params));
    return start_curl(client);
}

void gpuserve_client_close(gpuserve_client *client)
{
    if (!client)
        return;
    if (client->curl) {
        curl_easy_cleanup(client->curl);
        curl_global_cleanup();
    }
    curl_slist_free_all(client->headers);
    free(client->ca_file);
    endpoint_free(&client->endpoint);
    text_free(&client->path);
    text_free(&client->reply);
    json_decref(client->diagnostics);
    free(client);
}
