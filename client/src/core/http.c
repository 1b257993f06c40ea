/* One HTTP exchange with the daemon. */
#include "src/core/http.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "proto/json/json.h"
#include "src/core/params.h"
#include "src/core/problem.h"
#include "src/core/retry.h"

enum {
    BLOCK_BYTES = 512 << 10,      /* Large blocks, since buffers are large and each costs a call. */
    MAX_PROBLEM_BYTES = 16 << 20, /* Far more than any real one. */
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_UNAVAILABLE = 503,
};

struct exchange {
    gpuserve_client *client;
    const struct http_request *request;
    const char *key; /* May be NULL. */
    struct text url;
    unsigned sends;   /* How often libcurl has begun to send the request. */
    bool body_ended;  /* libcurl has been given all of the body. */
    bool reply_began; /* The sink has been given bytes. */
    struct curl_slist *headers;
    struct text problem;    /* The body of a reply that is not a success. */
    gpuserve_status failed; /* Why a callback ended the exchange. */
    char curl_error[CURL_ERROR_SIZE];
};

long http_status(gpuserve_client *client)
{
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

const char *http_header(gpuserve_client *client, const char *name)
{
    struct curl_header *header;
    CURLHcode code = curl_easy_header(client->curl, name, 0, CURLH_HEADER, -1, &header);
    return code == CURLHE_OK ? header->value : NULL;
}

/* Any web server can say 200, so a success must also bear the header that every daemon sends. */
static bool reply_is_success(gpuserve_client *client)
{
    return http_status(client) / 100 == 2 && http_header(client, "Gpuserve-Boot");
}

static gpuserve_status keep_problem(struct exchange *exchange, const char *bytes, size_t size)
{
    if (exchange->problem.length + size > MAX_PROBLEM_BYTES)
        return client_fail_reply(exchange->client, "is neither a result nor an error");
    text_append_bytes(&exchange->problem, bytes, size);
    return exchange->problem.failed ? client_fail_memory(exchange->client) : GPUSERVE_OK;
}

static size_t on_write(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct exchange *exchange = context;
    const struct http_request *request = exchange->request;
    exchange->reply_began = reply_is_success(exchange->client);
    if (!exchange->reply_began)
        exchange->failed = keep_problem(exchange, bytes, size);
    else if (request->sink)
        exchange->failed = request->sink(exchange->client, request->context, bytes, size);
    return exchange->failed ? 0 : size;
}

static size_t on_read(char *to, size_t one, size_t room, void *context)
{
    (void)one;
    struct exchange *exchange = context;
    struct source *body = exchange->request->body;
    size_t count = 0;
    exchange->failed = source_read(exchange->client, body, to, room, &count);
    exchange->body_ended |= count == 0 || body->sent == body->size;
    return exchange->failed ? CURL_READFUNC_ABORT : count;
}

static bool only_reads(const struct http_request *request)
{
    return strcmp(request->method, "GET") == 0 || strcmp(request->method, "HEAD") == 0;
}

/* Whether the request may be sent again when nobody knows what became of it. A second PUT could
 * undo another client's write, and a second DELETE would report as missing what the first had
 * freed. But the daemon acts on no request before the last byte of its body. */
static bool is_safe_to_resend(const struct exchange *exchange)
{
    const struct source *body = exchange->request->body;
    bool cut_short = body && body->size != 0 && !exchange->body_ended;
    return exchange->key || only_reads(exchange->request) || cut_short;
}

/* If a kept connection dies before the reply, libcurl opens another and comes here again. */
// NOLINTNEXTLINE(readability-non-const-parameter): libcurl's type.
static int on_send(void *context, char *peer, char *own, int peer_port, int own_port)
{
    (void)peer, (void)own, (void)peer_port, (void)own_port;
    struct exchange *exchange = context;
    struct source *body = exchange->request->body;
    bool allowed =
        exchange->sends++ == 0 || (is_safe_to_resend(exchange) && (!body || source_rewind(body)));
    return allowed ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

static int on_seek(void *context, curl_off_t offset, int origin)
{
    bool rewound = offset == 0 && origin == SEEK_SET && source_rewind(context);
    return rewound ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    (void)to_send, (void)sent; /* These count the framing of chunks too. */
    struct exchange *exchange = context;
    const struct http_progress *progress = &exchange->request->progress;
    const struct source *body = exchange->request->body;
    if (progress->callback && body)
        progress->callback(progress->context, (uint64_t)body->sent,
                           body->size < 0 ? 0 : (uint64_t)body->size);
    else if (progress->callback && exchange->reply_began)
        progress->callback(progress->context, (uint64_t)received, (uint64_t)to_receive);
    if (!exchange->failed)
        exchange->failed = client_check_stop(exchange->client);
    return exchange->failed != GPUSERVE_OK;
}

static bool is_large(const struct source *body)
{
    return body->size < 0 || body->size > BLOCK_BYTES;
}

static bool set_headers(struct exchange *exchange)
{
    const struct http_request *request = exchange->request;
    struct curl_slist **headers = &exchange->headers;
    for (const struct curl_slist *at = exchange->client->headers; at; at = at->next)
        if (!headers_add(headers, "", at->data))
            return false;
    /* "Expect: 100-continue" costs a round trip, which pays only if it spares sending a large body.
     * Versions of libcurl differ on when they send it; a header with no value tells them not to. */
    const struct source *body = request->body;
    if (body && !(headers_add(headers, "Content-Type: ", body->content_type) &&
                  headers_add(headers, "Expect:", is_large(body) ? " 100-continue" : "")))
        return false;
    CURL *curl = exchange->client->curl;
    return headers_add(headers, "Idempotency-Key: ", exchange->key) &&
           headers_add(headers, "If-Match: ", request->if_match) &&
           headers_add(headers, "If-None-Match: ", request->if_none_match) &&
           !curl_easy_setopt(curl, CURLOPT_HTTPHEADER, *headers) &&
           !curl_easy_setopt(curl, CURLOPT_RANGE, request->range);
}

/* Only options that copy a string can fail, and only for lack of memory. */
static bool set_target(struct exchange *exchange)
{
    CURL *curl = exchange->client->curl;
    const struct endpoint *endpoint = &exchange->client->endpoint;
    const char *path = exchange->request->path;
    if (!path && exchange->client->path.failed)
        return false;
    text_printf(&exchange->url, "%s%s", endpoint->base_url,
                path ? path : exchange->client->path.chars);
    return !exchange->url.failed && !curl_easy_setopt(curl, CURLOPT_URL, exchange->url.chars) &&
           !curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, exchange->request->method) &&
           !curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, endpoint->socket_path) &&
           !curl_easy_setopt(curl, CURLOPT_PROXY, endpoint->local ? "" : NULL);
}

static bool set_authorities(const gpuserve_client *client)
{
    if (client->ca_file_only) /* It fails only where libcurl has no such folder to leave out. */
        curl_easy_setopt(client->curl, CURLOPT_CAPATH, NULL);
    return !client->ca_file || !curl_easy_setopt(client->curl, CURLOPT_CAINFO, client->ca_file);
}

/* NOLINTBEGIN(readability-function-size): each curl_easy_setopt is a very large macro. */
static void set_transfer(struct exchange *exchange)
{
    gpuserve_client *client = exchange->client;
    CURL *curl = client->curl;
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, exchange->curl_error);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)client->connect_timeout_ms);
    if (client->timeout_ms && exchange->request->wait_ms != GPUSERVE_WAIT_FOREVER)
        curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS,
                         (long)client->timeout_ms + (long)exchange->request->wait_ms);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)BLOCK_BYTES);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_write);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_send);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
}

static void set_body(struct exchange *exchange, struct source *body)
{
    CURL *curl = exchange->client->curl;
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)body->size);
    if (is_large(body))
        curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)BLOCK_BYTES);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_read);
    curl_easy_setopt(curl, CURLOPT_READDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, on_seek);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, body);
}
/* NOLINTEND(readability-function-size) */

static gpuserve_status fail_transport(const struct exchange *exchange, CURLcode code)
{
    gpuserve_client *client = exchange->client;
    const char *name = client->endpoint.name;
    const char *reason = exchange->curl_error[0] ? exchange->curl_error : curl_easy_strerror(code);
    if (code == CURLE_ABORTED_BY_CALLBACK || code == CURLE_SEND_FAIL_REWIND)
        reason = "it closed before the reply";

    if (code == CURLE_OUT_OF_MEMORY)
        return client_fail_memory(client);
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
        code == CURLE_SSL_CONNECT_ERROR)
        return client_fail(client, GPUSERVE_ERROR_TLS, "no secure connection to %s: %s", name,
                           reason);
    if (exchange->sends == 0)
        return client_fail(client, GPUSERVE_ERROR_CONNECT, "no daemon answers at %s (%s)", name,
                           curl_easy_strerror(code));
    if (code == CURLE_OPERATION_TIMEDOUT)
        return client_fail(client, GPUSERVE_ERROR_DEADLINE,
                           "%s did not finish its reply within the timeout of %" PRIu32 " ms", name,
                           client->timeout_ms);
    bool may_want_tls = !*client->boot && !client->endpoint.tls && !client->endpoint.socket_path &&
                        http_status(client) == 0;
    if (code == CURLE_WEIRD_SERVER_REPLY || code == CURLE_UNSUPPORTED_PROTOCOL)
        return client_fail_reply(client, "is not HTTP");
    return client_fail(client, GPUSERVE_ERROR_TRANSPORT, "the connection to %s broke: %s%s%s", name,
                       reason,
                       is_safe_to_resend(exchange) ? "" : "; the request may have taken effect",
                       may_want_tls ? "; if the daemon has TLS, write https://" : "");
}

static gpuserve_status fail_refused(const struct exchange *exchange)
{
    gpuserve_client *client = exchange->client;
    const struct text *body = &exchange->problem;
    json_t *problem = json_tree_or_null(body->length ? body->chars : NULL);
    char what[64];
    snprintf(what, sizeof what, "is an HTTP %ld of another kind of server", http_status(client));
    gpuserve_status status = problem_is_valid(problem) ? problem_report(client, problem)
                                                       : client_fail_reply(client, what);
    json_decref(problem);
    return status;
}

static void keep_header(gpuserve_client *client, const char *name, char *to, size_t size)
{
    const char *value = http_header(client, name);
    if (value && params_is_word(value))
        snprintf(to, size, "%s", value);
}

static gpuserve_status run(struct exchange *exchange)
{
    gpuserve_client *client = exchange->client;
    if (!set_target(exchange) || !set_headers(exchange) || !set_authorities(client))
        return client_fail_memory(client);
    set_transfer(exchange);
    if (exchange->request->body)
        set_body(exchange, exchange->request->body);

    CURLcode code = curl_easy_perform(client->curl);
    if (http_status(client))
        keep_header(client, "Gpuserve-Boot", client->boot, sizeof client->boot);
    if (reply_is_success(client))
        keep_header(client, "ETag", client->etag, sizeof client->etag);
    CLIENT_TRY(exchange->failed);
    if (code != CURLE_OK)
        return fail_transport(exchange, code);
    return reply_is_success(client) ? GPUSERVE_OK : fail_refused(exchange);
}

static gpuserve_status attempt(struct exchange *exchange)
{
    CURL *curl = exchange->client->curl;
    curl_easy_reset(curl);
    gpuserve_status status = run(exchange);

    /* libcurl may use these as it closes a connection, when the exchange is gone. */
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 1L);
    curl_slist_free_all(exchange->headers);
    text_free(&exchange->url);
    text_free(&exchange->problem);
    return status;
}

static bool may_repeat(const struct exchange *exchange, gpuserve_status failure)
{
    long status = http_status(exchange->client);
    /* A proxy may give `unavailable` with a 502 too, for a daemon that ended in mid-request. */
    if (failure == GPUSERVE_ERROR_CONNECT || failure == GPUSERVE_ERROR_QUEUE_FULL ||
        (failure == GPUSERVE_ERROR_UNAVAILABLE && status == HTTP_UNAVAILABLE))
        return true; /* Nothing was done. */
    bool proxy_refused = failure == GPUSERVE_ERROR_UNAVAILABLE ||
                         (failure == GPUSERVE_ERROR_PROTOCOL &&
                          (status == HTTP_TOO_MANY_REQUESTS || status == HTTP_UNAVAILABLE));
    return (failure == GPUSERVE_ERROR_TRANSPORT || proxy_refused) && is_safe_to_resend(exchange) &&
           !exchange->reply_began;
}

static double retry_after_ms(gpuserve_client *client)
{
    curl_off_t seconds = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &seconds);
    return seconds > 0 ? (double)seconds * 1000 : 0;
}

gpuserve_status http_perform(gpuserve_client *client, const struct http_request *request)
{
    if (!client->curl)
        return client_fail(client, GPUSERVE_ERROR_USAGE, "this client failed to open");
    CLIENT_TRY(client_check_stop(client));
    client->etag[0] = '\0';

    struct phrase own = {""};
    if (!request->key && strcmp(request->method, "POST") == 0)
        own = retry_make_key();
    const char *key = *own.chars ? own.chars : request->key;

    for (struct retry retry = {0};;) {
        struct exchange exchange = {.client = client, .request = request, .key = key};
        gpuserve_status status = attempt(&exchange);
        if (status == GPUSERVE_OK || !may_repeat(&exchange, status) ||
            (request->body && !source_rewind(request->body)))
            return status;
        CLIENT_TRY(retry_pause(client, &retry, status, retry_after_ms(client)));
    }
}
