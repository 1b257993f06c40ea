/* Gathers the start of a safetensors body. */
#include "api/formats/model/safetensors_header.h"

#include <inttypes.h>
#include <string.h>

#include "base/system/numeric.h"
#include "proto/formats/safetensors.h"

/* Files that people often send in place of a model. No prefix here is longer than the magic. */
static const struct {
    const char *start;
    const char *advice;
} common_mistakes[] = {
    {"version h", "this looks like a Git LFS pointer, so run git lfs pull"},
    {"PK\3\4", "this is a zip archive, such as a PyTorch checkpoint, so convert it, or a .npz, so "
               "use ?format=npz"},
    {"<!", "this looks like a web page, so download the file itself"},
};

static enum status refuse_format(const struct text *bytes, struct error *err)
{
    const char *advice = "send a single array to /v1/buffers/{name}";
    for (size_t i = 0; bytes->length && i < COUNT_OF(common_mistakes); i++)
        if (!strncmp(bytes->chars, common_mistakes[i].start, strlen(common_mistakes[i].start)))
            advice = common_mistakes[i].advice;
    return error_set(err, STATUS_BAD_REQUEST, "the body is %snot a safetensors file; %s",
                     bytes->length ? "" : "empty, ", advice);
}

static enum status refuse_cut(uint64_t head_size, uint64_t body_size, struct error *err)
{
    return error_set(err, STATUS_BAD_REQUEST,
                     "the safetensors header ends at byte %" PRIu64 ", but the body has only "
                     "%" PRIu64 "; the file is cut short, so fetch it again",
                     head_size, body_size);
}

static enum status read_length(struct safetensors_header_reader *head,
                               const struct request *request, struct error *err)
{
    if (!safetensors_has_magic(head->bytes.chars, head->bytes.length))
        return refuse_format(&head->bytes, err);
    uint64_t length = safetensors_json_size(head->bytes.chars);
    uint64_t most = request->settings->max_json_bytes;
    head->size = SAFETENSORS_LENGTH_SIZE + length;
    if (head->size > request->body_length)
        return refuse_cut(head->size, request->body_length, err);
    if (length > most)
        return error_set(err, STATUS_TOO_LARGE,
                         "the safetensors header has %" PRIu64 " bytes, and may have %" PRIu64
                         " (%s); split the model into more files, or raise --max-json-bytes",
                         length, most, size_text(most).chars);
    return STATUS_OK;
}

/* Takes bytes until the text has `wanted` of them. */
static enum status fill(struct request *request, struct text *text, uint64_t wanted,
                        const char *bytes, size_t size, size_t *taken, struct error *err)
{
    size_t part = min_u64(size - *taken, wanted - text->length);
    TRY(request_append(request, text, bytes + *taken, part, err));
    *taken += part;
    return STATUS_OK;
}

enum status safetensors_header_gather(struct safetensors_header_reader *head,
                                      struct request *request, const char *bytes, size_t size,
                                      size_t *taken, struct error *err)
{
    if (head->size == 0) {
        TRY(fill(request, &head->bytes, SAFETENSORS_MAGIC_SIZE, bytes, size, taken, err));
        if (head->bytes.length < SAFETENSORS_MAGIC_SIZE)
            return STATUS_OK;
        TRY(read_length(head, request, err));
    }
    return fill(request, &head->bytes, head->size, bytes, size, taken, err);
}

enum status safetensors_header_check_whole(const struct safetensors_header_reader *head,
                                           struct error *err)
{
    if (head->size == 0)
        return refuse_format(&head->bytes, err);
    if (head->bytes.length < head->size)
        return refuse_cut(head->size, head->bytes.length, err);
    return STATUS_OK;
}
