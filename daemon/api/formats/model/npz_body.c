/* Turns a .npz body into a model's parts. */
#include "api/formats/model/npz_body.h"

#include <stdlib.h>

#include "api/formats/model/npz.h"
#include "base/system/numeric.h"

/* A few milliseconds of a worker's time, and then of the loop's. */
#define BLOCK_BYTES MIB

enum status npz_body_open(struct request *request, struct error *err)
{
    const char *advice =
        "send its arrays as .npy files or as safetensors, which have no such limit, "
        "or raise --max-held-bytes";
    return request_limit_body(
        request, (struct body_limit){"a .npz", request->settings->max_held_bytes, advice}, err);
}

static enum status list_arrays(void *context, struct error *err)
{
    struct npz_body *npz = context;
    const struct text *body = &npz->model->request->held_body;
    TRY(npz_open(body->chars, body->length, &npz->archive, err));
    size_t count = 0;
    const struct npz_array *arrays = npz_arrays(npz->archive, &count);
    for (size_t i = 0; i < count; i++) {
        struct element_layout layout;
        if (layout_from_npy(&arrays[i].header, npz->model->float_dtype, &layout, err) != STATUS_OK)
            return error_set(err, err->status, "array \"%.100s\": %s", arrays[i].name, err->detail);
        TRY(model_add(npz->model, arrays[i].name, &layout, err));
    }
    return model_end_list(npz->model, NULL, err);
}

/* At least 1, so that empty arrays' checksums are read too. */
static size_t block_capacity(const struct npz_body *npz)
{
    return min_u64(npz->model->data_size, BLOCK_BYTES - 1) + 1;
}

static enum status unpack_block(void *context, struct error *err)
{
    struct npz_body *npz = context;
    size_t capacity = block_capacity(npz);
    if (!npz->block && !(npz->block = malloc(capacity)))
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory to unpack the body");
    npz->block_sent = 0;
    TRY(npz_read(npz->archive, npz->block, capacity, &npz->block_size, err));
    npz->unpacked = npz->block_size < capacity;
    return STATUS_OK;
}

enum status npz_body_finish(struct npz_body *npz, struct error *err)
{
    struct request *request = npz->model->request;
    if (!npz->listed) {
        TRY(request_work(request, list_arrays, npz, true, err));
        TRY(model_check(npz->model, err));
        TRY(request_charge(request, block_capacity(npz), err));
        npz->listed = true;
    }
    /* On resuming, request_work does not unpack again until request_forget_work allows it. */
    for (;;) {
        TRY(request_work(request, unpack_block, npz, true, err));
        TRY(model_write(npz->model, npz->block, npz->block_size, &npz->block_sent, err));
        if (npz->unpacked)
            return STATUS_OK;
        request_forget_work(request);
    }
}

void npz_body_free(struct npz_body *npz)
{
    npz_close(npz->archive);
    free(npz->block);
}
