/* Bodies that the query describes: raw elements, or none for zeros. */
#include "api/formats/decoder.h"

static enum status check_described(const struct upload_stream *stream, const char *what,
                                   struct error *err)
{
    if (stream->shape_asked && stream->asked.type.dtype != DTYPE_NONE)
        return STATUS_OK;
    return error_set(err, STATUS_BAD_REQUEST,
                     "%s needs the query parameter \"%s\", as in ?dtype=f32&shape=2,3", what,
                     stream->shape_asked ? "dtype" : "shape");
}

static enum status check_raw(const struct upload_stream *stream, struct error *err)
{
    TRY(check_described(stream, "a raw body", err));
    uint64_t length = stream->request->body_length;
    return length == LENGTH_UNKNOWN ? STATUS_OK
                                    : upload_stream_check_length(&stream->asked.type, length, err);
}

static enum status write_raw(void *state, struct upload_stream *stream, const char *bytes,
                             size_t size, size_t *taken, struct error *err)
{
    (void)state;
    TRY(upload_stream_open(stream, &stream->asked, err));
    return upload_stream_write(stream, bytes, size, taken, err);
}

static enum status finish_raw(void *state, struct upload_stream *stream, struct error *err)
{
    (void)state;
    return upload_stream_open(stream, &stream->asked, err);
}

const struct decoder raw_decoder = {.check = check_raw, .write = write_raw, .finish = finish_raw};

static enum status check_zeros(const struct upload_stream *stream, struct error *err)
{
    return check_described(stream, "zeros=true", err);
}

static enum status write_zeros(void *state, struct upload_stream *stream, const char *bytes,
                               size_t size, size_t *taken, struct error *err)
{
    (void)state, (void)stream, (void)bytes, (void)size;
    *taken = 0;
    return error_set(err, STATUS_BAD_REQUEST,
                     "zeros=true takes no body; leave out either it or the body");
}

const struct decoder zeros_decoder = {
    .check = check_zeros, .write = write_zeros, .finish = finish_raw};
