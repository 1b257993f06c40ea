/* Filling in a reply. */
#include "api/core/reply.h"

#include <assert.h>
#include <string.h>

#include "api/json/print.h"
#include "proto/json/writer.h"

enum { HTTP_UNAUTHORIZED = 401, HTTP_TOO_MANY_REQUESTS = 429, HTTP_SERVICE_UNAVAILABLE = 503 };

void reply_header(struct reply *reply, const char *name, const char *value)
{
    size_t i = 0;
    while (i < reply->header_count && strcmp(reply->headers[i].name, name) != 0)
        i++;
    assert(i < REPLY_MAX_HEADERS);
    reply->headers[i].name = name;
    reply->headers[i].value = value;
    reply->header_count += i == reply->header_count;
}

void reply_json(struct reply *reply, unsigned status)
{
    reply->status = status;
    reply_header(reply, "Content-Type", "application/json");
    text_append(&reply->body, "\n");
}

void reply_problem(struct reply *reply, const struct error *err)
{
    unsigned status = status_http(err->status);
    struct text *out = &reply->body;
    text_free(out);
    reply->stream_length = 0;
    reply->problem = err;

    json_write_object(out, NULL);
    json_write_count(out, "status", status);
    json_write_string(out, "code", status_code(err->status));
    json_write_string(out, "detail", err->detail);
    if (err->pointer[0])
        json_write_string(out, "pointer", err->pointer);
    if (reply->faulty)
        kernel_print_diagnostics(out, reply->faulty);
    json_write_object_end(out);

    reply_json(reply, status);
    reply_header(reply, "Content-Type", "application/problem+json");
    if (status == HTTP_UNAUTHORIZED)
        reply_header(reply, "WWW-Authenticate", "Bearer realm=\"gpuserve\"");
    if (status == HTTP_TOO_MANY_REQUESTS || status == HTTP_SERVICE_UNAVAILABLE)
        reply_header(reply, "Retry-After", "1");
}

void reply_event_stream(struct reply *reply)
{
    reply->status = HTTP_OK;
    reply->stream_length = LENGTH_UNKNOWN;
    reply_header(reply, "Content-Type", "text/event-stream");
    reply_header(reply, "X-Accel-Buffering", "no");
    reply_header(reply, "Cache-Control", "no-store");
}
