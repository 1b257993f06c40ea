/* .npy bodies: gathers the header, then passes the elements on. */
#include "api/formats/decoder.h"
#include "base/system/numeric.h"
#include "proto/formats/npy.h"

struct npy_state {
    struct npy_header header; /* Until it is read, its size is how many bytes to gather. */
    bool header_read;
};

/* STATUS_PENDING if the header needs more bytes than there are. */
static enum status gather_header(struct npy_state *npy, struct text *head, const char *bytes,
                                 size_t size, size_t *taken, struct error *err)
{
    enum status status;
    do {
        size_t part = min_u64(size - *taken, npy->header.size - head->length);
        text_append_bytes(head, bytes + *taken, part);
        *taken += part;
        if (head->failed)
            return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the header");
        status = npy_header_read(head->length ? head->chars : "", head->length, &npy->header, err);
    } while (status == STATUS_PENDING && *taken < size);
    npy->header_read = status == STATUS_OK;
    return status;
}

static enum status open_stream(const struct npy_header *header, struct upload_stream *stream,
                               struct error *err)
{
    if (stream->request->body_length != LENGTH_UNKNOWN)
        TRY(npy_check_size(header, stream->request->body_length, err));
    struct element_layout layout;
    TRY(layout_from_npy(header, stream->asked.type.dtype, &layout, err));
    return upload_stream_open(stream, &layout, err);
}

static enum status write_npy(void *state, struct upload_stream *stream, const char *bytes,
                             size_t size, size_t *taken, struct error *err)
{
    struct npy_state *npy = state;
    if (!npy->header_read) {
        enum status status =
            gather_header(npy, &stream->request->held_body, bytes, size, taken, err);
        if (status != STATUS_OK)
            return status == STATUS_PENDING ? STATUS_OK : status;
    }
    if (*taken == size)
        return STATUS_OK;

    TRY(open_stream(&npy->header, stream, err));
    size_t elements_taken;
    enum status status =
        upload_stream_write(stream, bytes + *taken, size - *taken, &elements_taken, err);
    *taken += elements_taken;
    return status;
}

static enum status finish_npy(void *state, struct upload_stream *stream, struct error *err)
{
    struct npy_state *npy = state;
    if (!npy->header_read &&
        gather_header(npy, &stream->request->held_body, "", 0, &(size_t){0}, err) != STATUS_OK)
        return err->status;
    TRY(npy_check_size(&npy->header, npy->header.size + stream->received, err));
    return open_stream(&npy->header, stream, err);
}

const struct decoder npy_decoder = {
    .state_size = sizeof(struct npy_state),
    .write = write_npy,
    .finish = finish_npy,
};
