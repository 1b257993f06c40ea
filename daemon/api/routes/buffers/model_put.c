/* PUT /v1/buffers: makes a buffer of each tensor in a safetensors file, which streams, or of each
 * array in a .npz. */

#include "api/core/json_body.h"
#include "api/core/parse_budget.h"
#include "api/core/query.h"
#include "api/formats/model/npz_body.h"
#include "api/formats/model/safetensors_header.h"
#include "api/routes/buffers/buffers.h"
#include "base/system/alloc.h"
#include "base/system/numeric.h"
#include "engine/requests/transfer.h"
#include "proto/formats/safetensors.h"

enum model_format { FORMAT_SAFETENSORS, FORMAT_NPZ, FORMAT_UNKNOWN };

struct model_put {
    struct model model;
    size_t format; /* A model_format. */
    char magic[NPY_MAGIC_SIZE];
    size_t magic_size;

    struct npz_body npz;
    struct safetensors_header_reader head;
    struct safetensors_header header;
    struct parse_reservation reservation;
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
        TRY(npz_body_check_length(request, request->body_length, err));
    if (request->body_length == LENGTH_UNKNOWN)
        return STATUS_OK;

    uint64_t longest_head = SAFETENSORS_LENGTH_SIZE + request->settings->max_json_bytes;
    uint64_t least = request->body_length - min_u64(request->body_length, longest_head);
    if (put->model.float_dtype != DTYPE_NONE)
        least = least / sizeof(double) * dtype_size(put->model.float_dtype);
    return upload_check_room(engine_buffers(request->engine), request->namespace,
                             "this model, at the least,", least, 0, err);
}

static enum status list_tensors(struct request *request, struct error *err)
{
    struct model_put *put = request->state;
    const struct text *head = &put->head.bytes;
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
    if (put->reservation.granted)
        alloc_trim();
    return status;
}

static enum status check_header(struct request *request, struct error *err)
{
    struct model_put *put = request->state;
    if (put->header_checked)
        return STATUS_OK;
    TRY(safetensors_header_check_whole(&put->head, err));
    const struct text *head = &put->head.bytes;
    uint64_t tree_bytes =
        json_body_most_values(head, request->settings) * JSON_TREE_BYTES_PER_VALUE;
    TRY(parse_budget_reserve(&put->reservation, request, tree_bytes + 2 * head->length));
    TRY(request_work(request, read_header, request, json_body_is_slow(head), err));
    parse_budget_release(&put->reservation);
    if (request->body_length != LENGTH_UNKNOWN)
        TRY(safetensors_check_size(&put->header, request->body_length - put->head.size, err));
    TRY(model_check(&put->model, err));
    put->header_checked = true;
    return STATUS_OK;
}

static enum status write_safetensors(struct request *request, const char *bytes, size_t size,
                                     size_t *taken, struct error *err)
{
    struct model_put *put = request->state;
    if (!put->header_checked)
        TRY(safetensors_header_gather(&put->head, request, bytes, size, taken, err));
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

static enum status write_file(struct request *request, const char *bytes, size_t size,
                              size_t *taken, struct error *err)
{
    struct model_put *put = request->state;
    if (put->format == FORMAT_NPZ)
        return npz_body_append(&put->npz, bytes + *taken, size - *taken, err);
    return write_safetensors(request, bytes, size, taken, err);
}

/* Passes on the bytes of the magic. They are too few for either format to return STATUS_PENDING. */
static enum status choose_format(struct request *request, struct error *err)
{
    struct model_put *put = request->state;
    put->format = npy_is_archive(put->magic, put->magic_size) ? FORMAT_NPZ : FORMAT_SAFETENSORS;
    return write_file(request, put->magic, put->magic_size, &(size_t){0}, err);
}

static enum status take_bytes(struct request *request, const char *bytes, size_t size,
                              size_t *taken, struct error *err)
{
    struct model_put *put = request->state;
    if (put->format == FORMAT_UNKNOWN) {
        *taken = min_u64(size, sizeof put->magic - put->magic_size);
        memcpy(put->magic + put->magic_size, bytes, *taken);
        put->magic_size += *taken;
        if (put->magic_size < sizeof put->magic)
            return STATUS_OK;
        TRY(choose_format(request, err));
    }
    return write_file(request, bytes, size, taken, err);
}

static enum status finish_model(struct request *request, struct error *err)
{
    struct model_put *put = request->state;
    if (put->format == FORMAT_UNKNOWN)
        TRY(choose_format(request, err));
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
    parse_budget_release(&put->reservation);
    model_close(&put->model);
    npz_body_free(&put->npz);
    safetensors_header_free(&put->header);
    text_free(&put->head.bytes);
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
