/* JSON bodies: a nested array or a tensor object, parsed once it is whole. */
#include <stdlib.h>
#include <string.h>

#include "api/core/json_body.h"
#include "api/core/parse_budget.h"
#include "api/formats/decoder.h"
#include "proto/formats/tensor_json.h"
#include "proto/json/writer.h"

/* A tensor object has three members. More are parsed, so that the error can name a wrong one. */
enum { MAX_MEMBERS = 4096 };

struct json_state {
    struct upload_stream *stream;
    bool parsed, written;
    uint64_t null_count;
};

static enum status check_json(const struct upload_stream *stream, struct error *err)
{
    return json_body_open(stream->request, err);
}

/* CSV that starts with a number or a quote is taken for JSON. */
static enum status suggest_csv(const struct text *body, struct error *err)
{
    if (body->length == 0 || strpbrk(body->chars, "[{"))
        return err->status;
    return error_set(err, err->status, "%s; if the body is CSV, add ?format=csv", err->detail);
}

static enum status explain_tensor(struct error *err)
{
    struct error cause = *err;
    err->status = error_set(err, cause.status,
                            "expected a nested array of numbers, or a tensor object such as "
                            "{\"dtype\":\"f32\",\"data\":[[1,2],[3,4]]}; from pandas, send "
                            "to_json(orient=\"values\"). As it came: %s",
                            cause.detail);
    memcpy(err->pointer, cause.pointer, sizeof err->pointer);
    return err->status;
}

static enum status read_tensor(struct json_state *json, const struct json_outline *outline,
                               struct error *err)
{
    struct tensor *tensor = &json->stream->parsed;
    enum dtype asked = json->stream->asked.type.dtype;
    struct json_document document;
    enum status status = json_document_open(outline, &outline->root, MAX_MEMBERS, &document, err);
    if (status != STATUS_OK)
        return status == STATUS_TOO_LARGE ? explain_tensor(err) : status;
    status = tensor_json_read_as(&document, document.root, asked, tensor, &json->null_count, err);
    if (status != STATUS_OK && tensor_json_is_foreign(&document, document.root))
        status = explain_tensor(err);
    json_document_free(&document);
    TRY(status);

    /* The upload stream will cast the tensor, and that must not turn a finite value into an
     * infinite one. */
    bool casts_to_float =
        asked != DTYPE_NONE && asked != tensor->type.dtype && dtype_kind(asked) == DTYPE_KIND_FLOAT;
    return casts_to_float ? tensor_check_range(tensor, asked, err) : STATUS_OK;
}

static enum status parse(void *state, struct error *err)
{
    struct json_state *json = state;
    const struct request *request = json->stream->request;
    struct json_outline outline;
    if (json_body_outline(&request->held_body, request->settings, &outline, err) != STATUS_OK)
        return suggest_csv(&request->held_body, err);
    enum status status = read_tensor(json, &outline, err);
    json_outline_free(&outline);
    return status;
}

/* Counts the tensor as held, in place of the text and of the reservation. */
static enum status hold_tensor(struct json_state *json, struct request *request, struct error *err)
{
    parse_budget_release(request);
    request_discharge(request);
    return request_charge(request, array_bytes(&json->stream->parsed.type), err);
}

static enum status await_tensor(struct json_state *json, struct request *request, struct error *err)
{
    /* Reserve for the widest elements, twice over since the device's memory may be the host's. Or
     * the body may be base64, which is held both as a string and decoded. */
    uint64_t values = json_body_most_values(&request->held_body, request->settings);
    uint64_t most_bytes = 2 * (values * sizeof(uint64_t) + request->held_body.length);
    TRY(parse_budget_reserve(request, most_bytes));
    TRY(request_work(request, parse, json, json_body_is_slow(&request->held_body), err));
    json->parsed = true;
    text_free(&request->held_body);
    return request->reservation.granted ? STATUS_OK : hold_tensor(json, request, err);
}

static enum status finish_json(void *state, struct upload_stream *stream, struct error *err)
{
    struct json_state *json = state;
    if (json->written)
        return STATUS_OK;
    json->stream = stream;
    if (!json->parsed)
        TRY(await_tensor(json, stream->request, err));

    /* Copying is quick, but the wait for device memory may be long, so the reservation is given up
     * during it. */
    enum status status =
        upload_stream_open(stream, &(struct element_layout){.type = stream->parsed.type}, err);
    if (status == STATUS_PENDING && stream->request->reservation.granted)
        TRY(hold_tensor(json, stream->request, err));
    TRY(status);

    size_t taken;
    TRY(upload_stream_write(stream, (char *)stream->parsed.data + stream->received,
                            array_bytes(&stream->parsed.type) - stream->received, &taken, err));
    json->written = true;
    free(stream->parsed.data);
    stream->parsed.data = NULL;
    parse_budget_release(stream->request);
    return STATUS_OK;
}

static void describe_json(const void *state, struct text *out)
{
    const struct json_state *json = state;
    if (json->null_count > 0)
        json_write_count(out, "missing", json->null_count);
}

const struct decoder json_decoder = {
    .state_size = sizeof(struct json_state),
    .check = check_json,
    .finish = finish_json,
    .describe = describe_json,
};
