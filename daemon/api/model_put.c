/* PUT /v1/buffers: streams each tensor of a safetensors file to the device in turn, and names them
 * all together after the last byte. */
#include <inttypes.h>

#include "api/buffers.h"
#include "api/json_body.h"
#include "api/model_head.h"
#include "api/query.h"
#include "api/reply.h"
#include "api/sink.h"
#include "api/writer.h"
#include "base/numeric.h"
#include "engine/transfer.h"
#include "proto/name.h"
#include "proto/safetensors.h"

struct model {
    const char *prefix;
    enum dtype float_dtype; /* Or DTYPE_NONE. */
    struct model_head head;
    struct safetensors_header header;
    struct text metadata;      /* As JSON. */
    struct buffer_info *parts; /* The buffer that each of the header's tensors becomes, */
    struct upload **uploads;   /* and its upload, once all of it is on the device. */
    uint64_t total_bytes, largest_bytes;
    bool checked;

    uint64_t received; /* Bytes after the head. */
    size_t finished;   /* Parts. The sink is for the next one. */
    struct sink sink;
    uint64_t ttl_ns;
    enum keeping keeping;
};

static enum status read_options(struct model *model, const struct target *target, struct error *err)
{
    static const char *const formats[] = {"safetensors"};
    TRY(query_choice(target, "format", formats, COUNT_OF(formats), &(size_t){0}, err));
    TRY(query_ttl(target, &model->ttl_ns, err));
    TRY(query_durable(target, &model->keeping, err));
    TRY(query_dtype(target, &model->float_dtype, err));
    if (model->float_dtype != DTYPE_NONE && dtype_kind(model->float_dtype) != DTYPE_KIND_FLOAT)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "?dtype= converts a model's floats to other floats, which %s is not; use "
                         "f16, bf16, f32 or f64",
                         dtype_name(model->float_dtype));

    const char *prefix = query_text(target, "prefix");
    model->prefix = prefix ? prefix : "";
    return *model->prefix ? name_check("the prefix of a buffer", prefix, err) : STATUS_OK;
}

/* Only now can a client be spared sending a body that could never fit. The check is loose, since
 * the header has yet to come. */
static enum status open_model(struct call *call, struct error *err)
{
    struct model *model = call->state;
    TRY(read_options(model, &call->target, err));
    if (call->body_length == LENGTH_UNKNOWN)
        return STATUS_OK;

    uint64_t longest_head = SAFETENSORS_LENGTH_SIZE + call->settings->max_json_bytes;
    uint64_t least = call->body_length - min_u64(call->body_length, longest_head);
    if (model->float_dtype != DTYPE_NONE)
        least = least / sizeof(double) * dtype_size(model->float_dtype);
    return upload_check_room(call->engine, call->namespace, "this model, at the least,", least, 0,
                             err);
}

static enum status name_part(struct call *call, const char *tensor, const char **out,
                             struct error *err)
{
    const struct model *model = call->state;
    char name[2 * NAME_MAX_LENGTH];
    snprintf(name, sizeof name, "%s%s", model->prefix, tensor);
    if (name_check("buffer", name, err) != STATUS_OK)
        return error_set(err, err->status,
                         "tensor \"%.100s\": %s; each buffer's name is ?prefix= and then its "
                         "tensor's, so change one of them",
                         tensor, err->detail);
    *out = arena_string(&call->arena, name);
    return STATUS_OK;
}

static enum status plan_parts(struct call *call, struct error *err)
{
    struct model *model = call->state;
    model->parts = ARENA_NEW(&call->arena, struct buffer_info, model->header.count + 1);
    model->uploads = ARENA_NEW(&call->arena, struct upload *, model->header.count + 1);
    for (size_t i = 0; i < model->header.count; i++) {
        const struct safetensors_tensor *tensor = &model->header.tensors[i];
        struct buffer_info *info = &model->parts[i];
        *info = (struct buffer_info){
            .type = tensor->type, .state = BUFFER_READY, .durable = model->keeping == KEEP_ON_DISK};
        TRY(name_part(call, tensor->name, &info->name, err));
        if (model->float_dtype != DTYPE_NONE && dtype_kind(info->type.dtype) == DTYPE_KIND_FLOAT)
            info->type.dtype = model->float_dtype;

        uint64_t bytes = array_bytes(&info->type);
        model->largest_bytes = max_u64(model->largest_bytes, bytes);
        model->total_bytes += min_u64(bytes, UINT64_MAX - model->total_bytes);
    }
    return STATUS_OK;
}

static void write_metadata(struct text *out, json_t *metadata)
{
    write_object(out, NULL);
    for (void *at = json_object_iter(metadata); at; at = json_object_iter_next(metadata, at))
        write_string(out, json_object_iter_key(at), json_string_value(json_object_iter_value(at)));
    write_object_end(out);
}

static void write_reply(struct text *out, const struct model *model)
{
    write_object(out, NULL);
    write_array(out, "buffers");
    for (size_t i = 0; i < model->header.count; i++)
        buffers_write_info(out, &model->parts[i]);
    write_array_end(out);

    write_key(out, "metadata");
    text_append_bytes(out, model->metadata.chars, model->metadata.length);
    write_object_end(out);
}

/* May be on a worker, so the reply, which is as long as the header, is printed here too. */
static enum status read_header(void *context, struct error *err)
{
    struct call *call = context;
    struct model *model = call->state;
    const struct text *head = &model->head.bytes;
    struct json_limits limits = json_body_limits(call->settings);
    TRY(safetensors_header_read(head->chars + SAFETENSORS_LENGTH_SIZE,
                                head->length - SAFETENSORS_LENGTH_SIZE, limits, &model->header,
                                err));
    TRY(plan_parts(call, err));
    write_metadata(&model->metadata, model->header.metadata);
    safetensors_header_trim(&model->header);
    write_reply(&call->reply.body, model);
    if (model->metadata.failed || call->reply.body.failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the reply");
    return STATUS_OK;
}

static enum status check_header(struct call *call, struct error *err)
{
    struct model *model = call->state;
    if (model->checked)
        return STATUS_OK;
    TRY(model_head_check_whole(&model->head, err));
    TRY(call_work(call, read_header, call, json_body_is_slow(&model->head.bytes), err));
    if (call->body_length != LENGTH_UNKNOWN)
        TRY(safetensors_check_size(&model->header, call->body_length - model->head.size, err));
    TRY(upload_check_room(call->engine, call->namespace, "this model", model->total_bytes,
                          model->largest_bytes, err));
    model->checked = true;
    return STATUS_OK;
}

/* Finishes the parts that have all of their bytes, and opens the sink for the next, if any. */
static enum status advance(struct call *call, struct error *err)
{
    struct model *model = call->state;
    for (; model->finished < model->header.count; model->finished++) {
        const struct safetensors_tensor *tensor = &model->header.tensors[model->finished];
        const struct buffer_info *part = &model->parts[model->finished];
        model->sink.call = call;
        model->sink.ttl_ns = model->ttl_ns;
        model->sink.keeping = model->keeping;
        model->sink.name = part->name;
        model->sink.asked.type.dtype = part->type.dtype;
        TRY(sink_open(&model->sink, &(struct layout){.type = tensor->type}, err));
        if (model->received < tensor->end)
            break;
        TRY(sink_finish(&model->sink, err));
        TRY(upload_finish(model->sink.upload, err));
        model->uploads[model->finished] = sink_release(&model->sink);
    }
    return STATUS_OK;
}

/* A few bytes too many are counted, for the message at the end. A gzip body may never end. */
static enum status count_surplus(struct model *model, size_t size, struct error *err)
{
    model->received += size;
    if (model->received - model->header.data_size <= MIB)
        return STATUS_OK;
    return error_set(err, STATUS_BAD_REQUEST,
                     "the tensors take %" PRIu64 " bytes, but at least %" PRIu64 " follow the "
                     "header; a safetensors file has nothing after its last tensor",
                     model->header.data_size, model->received);
}

static enum status take_bytes(struct call *call, const void *bytes, size_t size, size_t *taken,
                              struct error *err)
{
    struct model *model = call->state;
    if (!model->checked)
        TRY(model_head_gather(&model->head, call, bytes, size, taken, err));
    while (*taken < size) {
        TRY(check_header(call, err));
        if (model->received >= model->header.data_size)
            return count_surplus(model, size - *taken, err);
        TRY(advance(call, err));
        uint64_t left = model->header.tensors[model->finished].end - model->received;
        size_t part;
        enum status status = sink_write(&model->sink, (const char *)bytes + *taken,
                                        min_u64(size - *taken, left), &part, err);
        *taken += part;
        model->received += part;
        TRY(status);
    }
    return STATUS_OK;
}

/* A buffer may have been durable already, which the reply was printed too early to know. */
static void correct_reply(struct text *out, struct model *model)
{
    bool wrong = false;
    for (size_t i = 0; i < model->finished; i++) {
        bool durable = upload_is_durable(model->uploads[i]);
        wrong |= model->parts[i].durable != durable;
        model->parts[i].durable = durable;
    }
    if (wrong) {
        text_free(out);
        write_reply(out, model);
    }
}

static enum status finish_model(struct call *call, struct error *err)
{
    struct model *model = call->state;
    TRY(check_header(call, err));
    TRY(safetensors_check_size(&model->header, model->received, err));
    TRY(advance(call, err));

    bool created = false;
    TRY(upload_commit_all(model->uploads, model->finished, &created, err));
    correct_reply(&call->reply.body, model);
    reply_json(&call->reply, created ? HTTP_CREATED : HTTP_OK);
    return STATUS_OK;
}

static enum status write_model(struct call *call, const void *bytes, size_t size, size_t *taken,
                               struct error *err)
{
    return buffers_blame_curl(call, take_bytes(call, bytes, size, taken, err), err);
}

static enum status answer_model(struct call *call, struct error *err)
{
    return buffers_blame_curl(call, finish_model(call, err), err);
}

static void close_model(struct call *call)
{
    struct model *model = call->state;
    sink_close(&model->sink);
    for (size_t i = 0; i < model->finished; i++)
        upload_close(model->uploads[i]);
    safetensors_header_free(&model->header);
    text_free(&model->metadata);
    text_free(&model->head.bytes);
}

const struct handler put_model_handler = {
    .state_size = sizeof(struct model),
    .binary_body = true,
    .open = open_model,
    .write = write_model,
    .answer = answer_model,
    .close = close_model,
};
