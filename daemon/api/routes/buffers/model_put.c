/* PUT /v1/buffers: makes a buffer of each tensor in a safetensors file, which streams, or of each
 * array in a .npz. */

#include <inttypes.h>
#include <string.h>

#include "api/core/json_body.h"
#include "api/core/parse_budget.h"
#include "api/core/query.h"
#include "api/formats/model/npz_body.h"
#include "api/routes/buffers/buffers.h"
#include "base/system/alloc.h"
#include "base/system/numeric.h"
#include "engine/requests/transfer.h"
#include "proto/formats/safetensors.h"

enum model_format { FORMAT_SAFETENSORS, FORMAT_NPZ, FORMAT_UNKNOWN };

struct model_put {
    struct model model;
    size_t format; /* A model_format. */
    bool begun;    /* Its magic has been read. */

    struct npz_body npz;
    uint64_t head_size; /* Of the safetensors header, with its length. The request holds both. */
    struct safetensors_header header;
    bool header_checked;
    uint64_t surplus; /* Bytes after the last tensor. */
};

/* This is the last chance to spare a client from sending a body that could never fit. The check is
 * loose, because the file's header has not arrived yet. */
static enum status open_model(struct request *request, struct error *err)
{
    static const char *const formats[] = {
        [FORMAT_SAFETENSORS] = "safetensors", [FORMAT_NPZ] = "npz"};
    struct model_put *put = request->state;
    put->format = FORMAT_UNKNOWN;
    put->npz.model = &put->model;
    TRY(query_choice(&request->url, "format", formats, COUNT_OF(formats), &put->format, err));
    TRY(model_open(&put->model, request, err));
    if (put->format == FORMAT_NPZ)
        TRY(npz_body_open(request, err));
    if (request->body_length == LENGTH_UNKNOWN)
        return STATUS_OK;

    uint64_t longest_head = SAFETENSORS_LENGTH_SIZE + request->settings->max_json_bytes;
    uint64_t least = request->body_length - min_u64(request->body_length, longest_head);
    if (put->model.float_dtype != DTYPE_NONE)
        least = least / sizeof(double) * dtype_size(put->model.float_dtype);
    return upload_check_room(engine_buffers(request->engine), request->namespace,
                             "this model, at the least,", least, 0, err);
}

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

static enum status read_head_size(struct request *request, uint64_t *out, struct error *err)
{
    const struct text *head = &request->held_body;
    if (!safetensors_has_magic(head->chars, head->length))
        return refuse_format(head, err);
    uint64_t length = safetensors_json_size(head->chars);
    uint64_t most = request->settings->max_json_bytes;
    *out = SAFETENSORS_LENGTH_SIZE + length;
    if (*out > request->body_length)
        return refuse_cut(*out, request->body_length, err);
    if (length > most)
        return error_set(err, STATUS_TOO_LARGE,
                         "the safetensors header has %" PRIu64 " bytes, and may have %" PRIu64
                         " (%s); split the model into more files, or raise --max-json-bytes",
                         length, most, size_text(most).chars);
    return STATUS_OK;
}

static enum status list_tensors(struct request *request, struct error *err)
{
    struct model_put *put = request->state;
    const struct text *head = &request->held_body;
    struct json_limits limits = json_body_limits(request->settings);
    TRY(safetensors_header_read(head->chars + SAFETENSORS_LENGTH_SIZE,
                                head->length - SAFETENSORS_LENGTH_SIZE, limits, &put->header, err));
    for (size_t i = 0; i < put->header.count; i++) {
        const struct safetensors_tensor *tensor = &put->header.tensors[i];
        TRY(model_add(&put->model, tensor->name,
                      &(struct element_layout){.type = tensor->type, .fp8 = tensor->fp8}, err));
    }
    return model_end_list(&put->model, put->header.metadata, err);
}

/* This may run on a worker. */
static enum status read_header(void *context, struct error *err)
{
    struct request *request = context;
    struct model_put *put = request->state;
    enum status status = list_tensors(request, err);
    safetensors_header_trim(&put->header);
    if (request->reservation.granted)
        alloc_trim();
    return status;
}

static enum status check_header(struct request *request, struct error *err)
{
    struct model_put *put = request->state;
    if (put->header_checked)
        return STATUS_OK;
    const struct text *head = &request->held_body;
    if (head->length < put->head_size)
        return refuse_cut(put->head_size, head->length, err);
    uint64_t tree_bytes =
        json_body_most_values(head, request->settings) * JSON_TREE_BYTES_PER_VALUE;
    TRY(parse_budget_reserve(request, tree_bytes + 2 * head->length));
    TRY(request_work(request, read_header, request, json_body_is_slow(head), err));
    parse_budget_release(request);
    if (request->body_length != LENGTH_UNKNOWN)
        TRY(safetensors_check_size(&put->header, request->body_length - put->head_size, err));
    TRY(model_check(&put->model, err));
    put->header_checked = true;
    return STATUS_OK;
}

/* Takes bytes until the request holds `wanted` of them. */
static enum status hold_up_to(struct request *request, uint64_t wanted, const char *bytes,
                              size_t size, size_t *taken, struct error *err)
{
    size_t part = min_u64(size - *taken, wanted - request->held_body.length);
    TRY(request_append(request, &request->held_body, bytes + *taken, part, err));
    *taken += part;
    return STATUS_OK;
}

/* Call this once the request holds the file's magic, or the whole of a shorter body. */
static enum status begin_file(struct request *request, struct error *err)
{
    struct model_put *put = request->state;
    const struct text *magic = &request->held_body;
    put->begun = true;
    if (put->format == FORMAT_UNKNOWN)
        put->format = npy_is_archive(magic->chars, magic->length) ? FORMAT_NPZ : FORMAT_SAFETENSORS;
    return put->format == FORMAT_NPZ ? npz_body_open(request, err)
                                     : read_head_size(request, &put->head_size, err);
}

static enum status take_bytes(struct request *request, const char *bytes, size_t size,
                              size_t *taken, struct error *err)
{
    struct model_put *put = request->state;
    if (!put->begun) {
        TRY(hold_up_to(request, SAFETENSORS_MAGIC_SIZE, bytes, size, taken, err));
        if (request->held_body.length < SAFETENSORS_MAGIC_SIZE)
            return STATUS_OK;
        TRY(begin_file(request, err));
    }
    if (put->format == FORMAT_NPZ)
        return request_hold_body(request, bytes + *taken, size - *taken, taken, err);

    if (!put->header_checked)
        TRY(hold_up_to(request, put->head_size, bytes, size, taken, err));
    if (*taken == size)
        return STATUS_OK;
    TRY(check_header(request, err));
    TRY(model_write(&put->model, bytes, size, taken, err));

    /* A few bytes too many are counted, for the message at the end. A gzip body may never end. */
    put->surplus += size - *taken;
    if (put->surplus <= MIB)
        return STATUS_OK;
    return error_set(err, STATUS_BAD_REQUEST,
                     "over %s follows the last tensor; a safetensors file has nothing there",
                     size_text(MIB).chars);
}

static enum status finish_model(struct request *request, struct error *err)
{
    struct model_put *put = request->state;
    if (!put->begun)
        TRY(begin_file(request, err));
    if (put->format == FORMAT_NPZ) {
        TRY(npz_body_finish(&put->npz, err));
    } else {
        TRY(check_header(request, err));
        TRY(safetensors_check_size(&put->header, put->model.received + put->surplus, err));
    }
    return model_commit(&put->model, err);
}

static enum status write_model(struct request *request, const void *bytes, size_t size,
                               size_t *taken, struct error *err)
{
    return buffers_add_curl_hint(request, take_bytes(request, bytes, size, taken, err), err);
}

static enum status answer_model(struct request *request, struct error *err)
{
    return buffers_add_curl_hint(request, finish_model(request, err), err);
}

static void close_model(struct request *request)
{
    struct model_put *put = request->state;
    model_close(&put->model);
    npz_body_free(&put->npz);
    safetensors_header_free(&put->header);
}

const struct handler put_model_handler = {
    .state_size = sizeof(struct model_put),
    .binary_body = true,
    .conditional = true,
    .open = open_model,
    .write = write_model,
    .answer = answer_model,
    .close = close_model,
};
