/* The routes of the tuning, which is one for all namespaces. */
#include "api/core/json_body.h"
#include "api/core/parse_budget.h"
#include "api/core/reply.h"
#include "api/json/field.h"
#include "api/json/tuning_json.h"
#include "api/routes/kernels/tuning_file.h"
#include "base/system/alloc.h"
#include "base/system/numeric.h"
#include "proto/json/writer.h"

struct tuning_call {
    struct text body;
    struct parse_reservation reservation;
    const struct caps *caps;
};

static enum status answer_get(struct call *call, struct error *err)
{
    (void)err;
    struct tuning tuning;
    tuner_read(call->engine, &tuning);
    struct text *out = &call->reply.body;
    write_object(out, NULL);
    write_bool(out, "stored", tuning_file_is_in_force(call->api->tuning_file));
    tuning_write(out, &tuning);
    write_object_end(out);
    reply_json(&call->reply, HTTP_OK);
    return STATUS_OK;
}

const struct handler get_tuning_handler = {.answer = answer_get};

static enum status open_put(struct call *call, struct error *err)
{
    struct tuning_call *state = call->state;
    state->caps = engine_caps(call->engine);
    return json_body_check_length(call->settings, call->body_length, err);
}

static enum status write_put(struct call *call, const void *bytes, size_t size, size_t *taken,
                             struct error *err)
{
    struct tuning_call *state = call->state;
    *taken = size;
    return json_body_append(&state->body, call, bytes, size, err);
}

/* "stored" is let through, so that the reply to a GET can be sent back. */
static enum status read_body(const struct caps *caps, const json_t *root, struct tuning *out,
                             struct error *err)
{
    static const char *const keys[] = {"winners", "stored"};
    if (!json_is_object(root))
        return field_refuse(root, "an object such as {\"winners\":[]}", err);
    TRY(json_keys_check(root, keys, COUNT_OF(keys), err));
    return tuning_read(caps, root, NULL, out, err);
}

static enum status store(void *context, struct error *err)
{
    const struct call *call = context;
    const struct tuning_call *state = call->state;
    struct json_document document;
    struct tuning tuning;
    struct json_limits limits = json_body_limits(call->settings);
    limits.max_values = min_u64(limits.max_values, TUNING_MAX_VALUES);
    TRY(json_document_borrow(alloc_checked_text(&state->body), state->body.length, limits,
                             JSON_DEFER_NONE, &document, err));
    enum status status = read_body(state->caps, document.root, &tuning, err);
    json_document_free(&document);
    TRY(status);
    return tuning_file_set(call->api->tuning_file, &tuning, err);
}

static enum status answer_put(struct call *call, struct error *err)
{
    struct tuning_call *state = call->state;
    uint64_t values =
        min_u64(json_body_most_values(&state->body, call->settings), TUNING_MAX_VALUES);
    TRY(parse_budget_reserve(&state->reservation, call,
                             values * JSON_TREE_BYTES_PER_VALUE + state->body.length));
    TRY(call_work(call, store, call, true, err));
    parse_budget_release(&state->reservation);
    return answer_get(call, err);
}

static void close_put(struct call *call)
{
    struct tuning_call *state = call->state;
    parse_budget_release(&state->reservation);
    text_free(&state->body);
}

const struct handler put_tuning_handler = {
    .state_size = sizeof(struct tuning_call),
    .open = open_put,
    .write = write_put,
    .answer = answer_put,
    .close = close_put,
};

static enum status forget(void *context, struct error *err)
{
    return tuning_file_set(context, NULL, err);
}

static enum status answer_delete(struct call *call, struct error *err)
{
    TRY(call_work(call, forget, call->api->tuning_file, true, err));
    call->reply.status = HTTP_NO_CONTENT;
    return STATUS_OK;
}

const struct handler delete_tuning_handler = {.answer = answer_delete};
