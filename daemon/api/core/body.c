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

static enum status read_content_encoding(struct request *request, struct error *err)
{
    struct gzip_filter *filter = &request->body.content_encoding;
    const char *header = request_header(request, "Content-Encoding");
    size_t length;
    for (const char *at = header; at && *(at += strspn(at, ", \t")); at += length) {
        length = strcspn(at, ", \t");
        if (is_word(at, length, "identity"))
            continue;
        if (filter->mode == GZIP_ON ||
            !(is_word(at, length, "gzip") || is_word(at, length, "x-gzip"))) {
            reply_header(&request->reply, "Accept-Encoding", "gzip");
            return error_set(err, STATUS_UNSUPPORTED_ENCODING,
                             "Content-Encoding is \"%.64s\", and only one layer of gzip can be "
                             "unpacked; send the body with gzip or as it is",
                             header);
        }
        filter->mode = GZIP_ON;
        request->body_length = LENGTH_UNKNOWN;
    }
    return STATUS_OK;
}

enum status body_open(struct request *request, struct error *err)
{
    TRY(read_content_encoding(request, err));
    const char *format = query_text(&request->url, "format");
    if (!format || strcasecmp(format, "raw") != 0)
        request->body.gzip_file.mode = GZIP_BY_MAGIC;
    return request->handler->binary_body ? STATUS_OK
                                         : text_filter_open(&request->body.text, request, err);
}

static enum status write_unpacked(struct request *request, const void *bytes, size_t size,
                                  size_t *taken, struct error *err)
{
    if (request->handler->binary_body)
        return request->handler->write(request, bytes, size, taken, err);
    return text_filter_write(&request->body.text, request, request->handler->write, bytes, size,
                             taken, err);
}

static enum status write_file(struct request *request, const void *bytes, size_t size,
                              size_t *taken, struct error *err)
{
    return gzip_filter_write(&request->body.gzip_file, request, write_unpacked, bytes, size, taken,
                             err);
}

enum status body_write(struct request *request, const void *bytes, size_t size, size_t *taken,
                       struct error *err)
{
    return gzip_filter_write(&request->body.content_encoding, request, write_file, bytes, size,
                             taken, err);
}

enum status body_finish(struct request *request, struct error *err)
{
    struct body *body = &request->body;
    if (body->finished)
        return STATUS_OK;
    TRY(gzip_filter_finish(&body->content_encoding, request, write_file, err));
    TRY(gzip_filter_finish(&body->gzip_file, request, write_unpacked, err));
    TRY(text_filter_finish(&body->text, request, request->handler->write, err));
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
