/* GET /v1/buffers/{name}: a buffer's contents, as JSON, .npy, raw bytes or CSV. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/core/conditions.h"
#include "api/core/negotiate.h"
#include "api/core/query.h"
#include "api/core/reply.h"
#include "api/formats/download_stream.h"
#include "api/formats/encode_csv.h"
#include "api/routes/buffers/buffers.h"
#include "base/system/numeric.h"
#include "proto/formats/npy.h"
#include "proto/formats/tensor_json.h"

struct buffer_get;

struct download_format {
    const char *name;
    const char *media_type;
    bool may_be_column_major;
    char delimiter; /* 0 unless it is a table. */
    enum status (*answer)(struct request *request, struct buffer_get *get, struct error *err);
};

struct buffer_get {
    const struct download_format *format;
    bool chosen_by_accept; /* Accept chose a format other than the default. */
    const char *etag;      /* NULL until the contents exist. */
    bool not_modified;
    enum dtype dtype;
    bool column_major;
    struct download_stream stream;
    struct text head; /* What is streamed before the elements. */
    size_t head_sent;
    char *elements; /* For JSON, which is printed whole. */
    size_t elements_read;
    /* CSV is printed twice: once from this stream to learn its length, and once to send it. */
    struct download_stream sizing_pass;
    struct csv_encoder *csv;
};

static enum status check_json_size(const struct request *request, const struct shape *shape,
                                   struct error *err)
{
    uint64_t count = tensor_json_count(shape);
    if (count <= request->settings->max_reply_elements)
        return STATUS_OK;
    return error_set(err, STATUS_TOO_LARGE,
                     "\"%s\" is %s, which makes %" PRIu64 " elements, and a JSON reply may have "
                     "%" PRIu64 "; read it with ?format=npy",
                     request->subject, shape_text(shape).chars, count,
                     request->settings->max_reply_elements);
}

static enum status read_all(struct buffer_get *get, struct error *err)
{
    size_t size = array_bytes(&get->stream.type);
    if (!get->elements && !(get->elements = malloc(size + 1)))
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the reply");
    while (get->elements_read < size) {
        size_t filled;
        TRY(download_stream_read(&get->stream, get->elements + get->elements_read,
                                 size - get->elements_read, &filled, err));
        get->elements_read += filled;
    }
    download_stream_close(&get->stream);
    return STATUS_OK;
}

static enum status print_json(void *context, struct error *err)
{
    (void)err;
    struct request *request = context;
    const struct buffer_get *get = request->state;
    tensor_json_write(&request->reply.body,
                      &(struct tensor){.type = get->stream.type, .data = get->elements},
                      TENSOR_ENCODING_JSON);
    reply_json(&request->reply, HTTP_OK);
    return STATUS_OK;
}

static enum status answer_json(struct request *request, struct buffer_get *get, struct error *err)
{
    const struct shape *shape = &get->stream.type.shape;
    TRY(check_json_size(request, shape, err));
    uint64_t elements = tensor_json_count(shape);
    TRY(request_charge_reply(request, elements, err));
    TRY(read_all(get, err));
    return request_work(request, print_json, request, elements > REPLY_INLINE_ELEMENTS, err);
}

static enum status answer_npy(struct request *request, struct buffer_get *get, struct error *err)
{
    if (get->stream.type.dtype == DTYPE_BF16)
        return error_set(err, STATUS_UNSUPPORTED,
                         ".npy cannot hold bf16; add &dtype=f32, or read it with format=raw");
    TRY(npy_header_write(&get->head, &get->stream.type, get->column_major, err));
    request->reply.status = HTTP_OK;
    request->reply.stream_length = get->head.length + array_bytes(&get->stream.type);
    return STATUS_OK;
}

static void set_content_range(struct request *request, const struct byte_range *range,
                              uint64_t total)
{
    struct phrase value = range->kind == RANGE_OUTSIDE
                              ? phrase("bytes */%" PRIu64, total)
                              : phrase("bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, range->offset,
                                       range->offset + range->size - 1, total);
    reply_header(&request->reply, "Content-Range", arena_string(&request->arena, value.chars));
}

/* The shape is written as ?shape= takes it. For 0-d that is empty, so there is no header. */
static void set_type_headers(struct request *request, const struct array_type *type)
{
    char *bracketed = arena_string(&request->arena, shape_text(&type->shape).chars);
    bracketed[strlen(bracketed) - 1] = '\0';
    reply_header(&request->reply, "Gpuserve-Dtype", dtype_name(type->dtype));
    if (type->shape.rank > 0)
        reply_header(&request->reply, "Gpuserve-Shape", bracketed + 1);
}

static enum status answer_raw(struct request *request, struct buffer_get *get, struct error *err)
{
    const char *asked = get->not_modified ? NULL : conditions_range(request, get->etag);
    uint64_t total = array_bytes(&get->stream.type);
    struct byte_range range = negotiate_range(asked, total);
    if (range.kind != RANGE_WHOLE)
        set_content_range(request, &range, total);
    if (range.kind == RANGE_OUTSIDE)
        return error_set(err, STATUS_RANGE_NOT_SATISFIABLE,
                         "the range %.100s selects none of the %" PRIu64 " bytes of \"%s\"", asked,
                         total, request->subject);
    if (range.kind == RANGE_PART)
        download_stream_select(&get->stream, range.offset, range.size);

    set_type_headers(request, &get->stream.type);
    reply_header(&request->reply, "Accept-Ranges", "bytes");
    request->reply.status = range.kind == RANGE_PART ? HTTP_PARTIAL_CONTENT : HTTP_OK;
    request->reply.stream_length = range.size;
    return STATUS_OK;
}

static enum status answer_table(struct request *request, struct buffer_get *get, struct error *err)
{
    const struct array_type *type = &get->stream.type;
    if (type->shape.rank > 2)
        return error_set(
            err, STATUS_INVALID_ARGUMENT,
            "\"%s\" is %s, and a table has 2 dimensions at most; read it with ?format=npy",
            request->subject, shape_text(&type->shape).chars);
    if (!get->csv)
        get->csv = csv_encoder_open(&get->sizing_pass, get->format->delimiter, request);
    TRY(csv_encoder_measure(get->csv, &request->reply.stream_length, err));
    csv_encoder_close(get->csv);
    download_stream_close(&get->sizing_pass);

    get->csv = csv_encoder_open(&get->stream, get->format->delimiter, request);
    set_type_headers(request, type);
    request->reply.status = HTTP_OK;
    return STATUS_OK;
}

/* The first is the default. */
static const struct download_format formats[] = {
    {"json", "application/json", false, 0, answer_json},
    {"npy", "application/x-npy", true, 0, answer_npy},
    {"raw", "application/octet-stream", true, 0, answer_raw},
    {"csv", "text/csv", false, ',', answer_table},
    {"tsv", "text/tab-separated-values", false, '\t', answer_table},
};

static enum status choose_format(struct request *request, struct buffer_get *get, struct error *err)
{
    const char *names[COUNT_OF(formats)], *media_types[COUNT_OF(formats)];
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        names[i] = formats[i].name;
        media_types[i] = formats[i].media_type;
    }
    size_t index =
        negotiate_type(request_header(request, "Accept"), media_types, COUNT_OF(formats));
    TRY(query_choice(&request->url, "format", names, COUNT_OF(formats), &index, err));
    get->format = &formats[index];
    get->chosen_by_accept = index > 0 && !query_text(&request->url, "format");
    return STATUS_OK;
}

static enum status open_get(struct request *request, struct error *err)
{
    struct buffer_get *get = request->state;
    TRY(buffers_check_name(request, err));
    TRY(choose_format(request, get, err));
    TRY(query_dtype(&request->url, &get->dtype, err));
    TRY(query_order(&request->url, &get->column_major, err));
    if (get->column_major && !get->format->may_be_column_major)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "%s is always row-major; leave out order=F, or add format=npy or "
                         "format=raw",
                         get->format->name);
    reply_header(&request->reply, "Content-Type", get->format->media_type);
    reply_header(&request->reply, "Vary", "Accept");
    return STATUS_OK;
}

static enum status answer_get(struct request *request, struct error *err)
{
    struct buffer_get *get = request->state;
    struct download_params params = {
        .namespace = request->namespace,
        .name = request->subject,
        .column_major = get->column_major,
        .waiter = &request->waiter,
    };
    /* Both streams are opened before either is waited for, so that they bind the same version. */
    enum status status =
        download_stream_open(&get->stream, request->engine, &params, get->dtype, err);
    if (get->format->delimiter && (status == STATUS_OK || status == STATUS_PENDING))
        TRY(download_stream_open(&get->sizing_pass, request->engine, &params, get->dtype, err));
    TRY(status);

    if (!get->etag)
        get->etag = conditions_etag(request, download_tag(get->stream.download),
                                    get->chosen_by_accept ? get->format->name : NULL);
    TRY(conditions_check_read(request, get->etag, &get->not_modified, err));
    /* Like a HEAD, a 304 gives the length of the body that the transport then leaves out. */
    TRY(get->format->answer(request, get, err));
    if (get->not_modified)
        request->reply.status = HTTP_NOT_MODIFIED;
    reply_header(&request->reply, "ETag", get->etag);
    return STATUS_OK;
}

static enum status read_get(struct request *request, void *bytes, size_t capacity, size_t *filled,
                            struct error *err)
{
    struct buffer_get *get = request->state;
    if (get->csv)
        return csv_encoder_read(get->csv, bytes, capacity, filled, err);
    if (get->head_sent == get->head.length)
        return download_stream_read(&get->stream, bytes, capacity, filled, err);
    *filled = min_u64(capacity, get->head.length - get->head_sent);
    memcpy(bytes, get->head.chars + get->head_sent, *filled);
    get->head_sent += *filled;
    return STATUS_OK;
}

static void close_get(struct request *request)
{
    struct buffer_get *get = request->state;
    csv_encoder_close(get->csv);
    download_stream_close(&get->sizing_pass);
    download_stream_close(&get->stream);
    text_free(&get->head);
    free(get->elements);
}

const struct handler get_buffer_handler = {
    .state_size = sizeof(struct buffer_get),
    .open = open_get,
    .answer = answer_get,
    .read = read_get,
    .close = close_get,
};
