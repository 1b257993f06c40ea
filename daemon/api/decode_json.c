/* JSON bodies: a nested array or a tensor object, parsed once it is whole. */
#include <stdlib.h>
#include <string.h>

#include "api/decoder.h"
#include "api/json_body.h"
#include "proto/tensor_json.h"

struct json_state {
    struct text body;
    const struct settings *settings;
    enum dtype dtype; /* That was asked for, or DTYPE_NONE. */
    struct tensor tensor;
};

static enum status check_json(const struct sink *sink, struct error *err)
{
    return json_body_check_length(sink->call->settings, sink->call->body_length, err);
}

static enum status write_json(void *state, struct sink *sink, const char *bytes, size_t size,
                              size_t *taken, struct error *err)
{
    struct json_state *json = state;
    *taken = size;
    return json_body_append(&json->body, sink->call, bytes, size, err);
}

/* Bare values are held exactly until here, so they are rounded only once. */
static enum status settle_bare(struct tensor *tensor, enum dtype dtype, struct error *err)
{
    if (dtype == DTYPE_NONE)
        dtype = tensor->type.dtype == DTYPE_BOOL ? DTYPE_BOOL : DTYPE_F32;
    struct tensor bare = *tensor;
    tensor->type.dtype = dtype;
    tensor->data = malloc(array_bytes(&tensor->type) + 1);
    enum status status =
        tensor->data ? tensor_convert_exact(tensor->data, dtype, &bare, err)
                     : error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the array");
    free(bare.data);
    return status;
}

/* A tensor object that names no dtype takes the one asked for, rather than pass through f32. The
 * caller drops the result, which is NULL if memory ran out. */
static json_t *with_default_dtype(json_t *root, enum dtype dtype)
{
    if (dtype == DTYPE_NONE || !json_object_get(root, "data") || json_object_get(root, "dtype"))
        return json_incref(root);
    json_t *copy = json_pack("{ss}", "dtype", dtype_name(dtype));
    if (json_object_update(copy, root) == 0)
        return copy;
    json_decref(copy);
    return NULL;
}

/* CSV that starts with a number or a quote is taken for JSON. */
static enum status suggest_csv(const struct text *body, struct error *err)
{
    if (body->length == 0 || strpbrk(body->chars, "[{"))
        return err->status;
    return error_set(err, err->status, "%s; if the body is CSV, add ?format=csv", err->detail);
}

static enum status parse(void *state, struct error *err)
{
    struct json_state *json = state;
    struct json_document document;
    if (json_body_load(&json->body, json->settings, &document, err) != STATUS_OK)
        return suggest_csv(&json->body, err);
    text_free(&json->body);

    bool bare = false;
    json_t *root = with_default_dtype(document.root, json->dtype);
    enum status status =
        root ? tensor_json_read(&document, root, &json->tensor, &bare, err)
             : error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the body");
    json_decref(root);
    json_document_free(&document);
    return status == STATUS_OK && bare ? settle_bare(&json->tensor, json->dtype, err) : status;
}

static enum status finish_json(void *state, struct sink *sink, struct error *err)
{
    struct json_state *json = state;
    json->settings = sink->call->settings;
    json->dtype = sink->asked.type.dtype;
    TRY(call_work(sink->call, parse, json, json_body_is_slow(&json->body), err));
    TRY(sink_open(sink, &(struct layout){.type = json->tensor.type}, err));

    size_t taken;
    return sink_write(sink, (char *)json->tensor.data + sink->received,
                      array_bytes(&json->tensor.type) - sink->received, &taken, err);
}

static void close_json(void *state)
{
    struct json_state *json = state;
    text_free(&json->body);
    free(json->tensor.data);
}

const struct decoder json_decoder = {
    .state_size = sizeof(struct json_state),
    .check = check_json,
    .write = write_json,
    .finish = finish_json,
    .close = close_json,
};
