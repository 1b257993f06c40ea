/* Chains the filters of a request's body. */
#include "api/core/body.h"

#include <strings.h>

#include "api/core/query.h"
#include "api/core/reply.h"
#include "api/core/request.h"

static bool is_word(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && !strncasecmp(text, word, length);
}

static enum status read_content_encoding(struct call *call, struct error *err)
{
    struct gzip_filter *filter = &call->body.content_encoding;
    const char *header = call_header(call, "Content-Encoding");
    size_t length;
    for (const char *at = header; at && *(at += strspn(at, ", \t")); at += length) {
        length = strcspn(at, ", \t");
        if (is_word(at, length, "identity"))
            continue;
        if (filter->mode == GZIP_ON ||
            !(is_word(at, length, "gzip") || is_word(at, length, "x-gzip"))) {
            reply_header(&call->reply, "Accept-Encoding", "gzip");
            return error_set(err, STATUS_UNSUPPORTED_ENCODING,
                             "Content-Encoding is \"%.64s\", and only one layer of gzip can be "
                             "unpacked; send the body with gzip or as it is",
                             header);
        }
        filter->mode = GZIP_ON;
        call->body_length = LENGTH_UNKNOWN;
    }
    return STATUS_OK;
}

enum status body_open(struct call *call, struct error *err)
{
    TRY(read_content_encoding(call, err));
    const char *format = query_text(&call->target, "format");
    if (!format || strcasecmp(format, "raw") != 0)
        call->body.gzip_file.mode = GZIP_BY_MAGIC;
    return call->handler->binary_body ? STATUS_OK : text_filter_open(&call->body.text, call, err);
}

static enum status write_unpacked(struct call *call, const void *bytes, size_t size, size_t *taken,
                                  struct error *err)
{
    if (call->handler->binary_body)
        return call->handler->write(call, bytes, size, taken, err);
    return text_filter_write(&call->body.text, call, call->handler->write, bytes, size, taken, err);
}

static enum status write_file(struct call *call, const void *bytes, size_t size, size_t *taken,
                              struct error *err)
{
    return gzip_filter_write(&call->body.gzip_file, call, write_unpacked, bytes, size, taken, err);
}

enum status body_write(struct call *call, const void *bytes, size_t size, size_t *taken,
                       struct error *err)
{
    return gzip_filter_write(&call->body.content_encoding, call, write_file, bytes, size, taken,
                             err);
}

enum status body_finish(struct call *call, struct error *err)
{
    struct body *body = &call->body;
    if (body->finished)
        return STATUS_OK;
    TRY(gzip_filter_finish(&body->content_encoding, call, write_file, err));
    TRY(gzip_filter_finish(&body->gzip_file, call, write_unpacked, err));
    TRY(text_filter_finish(&body->text, call, call->handler->write, err));
    body_free(body);
    body->finished = true;
    return STATUS_OK;
}

void body_free(struct body *body)
{
    gzip_filter_free(&body->content_encoding);
    gzip_filter_free(&body->gzip_file);
    text_filter_free(&body->text);
}
