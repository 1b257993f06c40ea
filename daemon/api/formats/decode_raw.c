/* Bodies that the query describes: raw elements, or none for zeros. */
#include "api/formats/decoder.h"

static enum status check_described(const struct upload_stream *sink, const char *what,
                                   struct error *err)
{
    if (sink->shape_asked && sink->asked.type.dtype != DTYPE_NONE)
        return STATUS_OK;
    return error_set(err, STATUS_BAD_REQUEST,
                     "%s needs the query parameter \"%s\", as in ?dtype=f32&shape=2,3", what,
                     sink->shape_asked ? "dtype" : "shape");
}

static enum status check_raw(const struct upload_stream *sink, struct error *err)
{
    TRY(check_described(sink, "a raw body", err));
    uint64_t length = sink->request->body_length;
    return length == LENGTH_UNKNOWN ? STATUS_OK
                                    : upload_stream_check_length(&sink->asked.type, length, err);
}

static enum status write_raw(void *state, struct upload_stream *sink, const char *bytes,
                             size_t size, size_t *taken, struct error *err)
{
    (void)state;
    TRY(upload_stream_open(sink, &sink->asked, err));
    return upload_stream_write(sink, bytes, size, taken, err);
}

static enum status finish_raw(void *state, struct upload_stream *sink, struct error *err)
{
    (void)state;
    return upload_stream_open(sink, &sink->asked, err);
}

const struct decoder raw_decoder = {.check = check_raw, .write = write_raw, .finish = finish_raw};

static enum status check_zeros(const struct upload_stream *sink, struct error *err)
{
    return check_described(sink, "zeros=true", err);
}

static enum status write_zeros(void *state, struct upload_stream *sink, const char *bytes,
                               size_t size, size_t *taken, struct error *err)
{
    (void)state, (void)sink, (void)bytes, (void)size;
    *taken = 0;
    return error_set(err, STATUS_BAD_REQUEST,
                     "zeros=true takes no body; leave out either it or the body");
}

const struct decoder zeros_decoder = {
    .check = check_zeros, .write = write_zeros, .finish = finish_raw};
