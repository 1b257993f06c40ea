/* Decodes a body to UTF-8 as it arrives, so that limits and charges apply to the text. */
#include "api/core/body_filter.h"
#include "api/core/negotiate.h"
#include "api/core/query.h"
#include "api/core/request.h"

const char *text_filter_charset(struct request *request)
{
    const char *charset = query_text(&request->url, "charset");
    return charset ? charset
                   : negotiate_charset(request_header(request, "Content-Type"), &request->arena);
}

enum status text_filter_open(struct text_filter *filter, struct request *request, struct error *err)
{
    filter->decoder.charset = text_filter_charset(request);
    return charset_check(filter->decoder.charset, err);
}

static enum status send_backlog(struct text_filter *filter, struct request *request,
                                body_write_fn *next, struct error *err)
{
    if (filter->backlog.length == 0)
        return STATUS_OK;
    size_t taken = 0;
    enum status status = next(request, filter->backlog.chars + filter->backlog_sent,
                              filter->backlog.length - filter->backlog_sent, &taken, err);
    filter->backlog_sent += taken;
    if (status == STATUS_OK || filter->backlog_sent == filter->backlog.length) {
        text_free(&filter->backlog);
        filter->backlog_sent = 0;
    }
    return status;
}

static enum status decode(struct text_filter *filter, struct request *request, body_write_fn *next,
                          const char *bytes, size_t size, struct error *err)
{
    TRY(charset_decoder_step(&filter->decoder, &bytes, &size, filter->ended, err));
    if (filter->decoder.converter)
        request->body_length = LENGTH_UNKNOWN;
    size_t taken = 0;
    enum status status = size ? next(request, bytes, size, &taken, err) : STATUS_OK;
    if (status == STATUS_PENDING)
        text_append_bytes(&filter->backlog, bytes + taken, size - taken);
    if (filter->backlog.failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the body");
    return status;
}

enum status text_filter_write(struct text_filter *filter, struct request *request,
                              body_write_fn *next, const void *bytes, size_t size, size_t *taken,
                              struct error *err)
{
    TRY(send_backlog(filter, request, next, err));
    *taken = size;
    return decode(filter, request, next, bytes, size, err);
}

enum status text_filter_finish(struct text_filter *filter, struct request *request,
                               body_write_fn *next, struct error *err)
{
    TRY(send_backlog(filter, request, next, err));
    if (filter->ended)
        return STATUS_OK;
    filter->ended = true;
    return decode(filter, request, next, "", 0, err);
}

void text_filter_free(struct text_filter *filter)
{
    charset_decoder_free(&filter->decoder);
    text_free(&filter->backlog);
}
