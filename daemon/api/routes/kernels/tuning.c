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

static enum status answer_get(struct request *request, struct error *err)
{
    (void)err;
    struct tuning tuning;
    tuning_holder_read(engine_tuning(request->engine), &tuning);
    struct text *out = &request->reply.body;
    json_write_object(out, NULL);
    json_write_bool(out, "stored", tuning_file_is_in_force(request->api->tuning_file));
    tuning_write(out, &tuning);
    json_write_object_end(out);
    reply_json(&request->reply, HTTP_OK);
    return STATUS_OK;
}

const struct handler get_tuning_handler = {.answer = answer_get};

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
    const struct request *request = context;
    struct json_document document;
    struct tuning tuning;
    struct json_limits limits = json_body_limits(request->settings);
    limits.max_values = min_u64(limits.max_values, TUNING_MAX_VALUES);
    TRY(json_document_borrow(alloc_checked_text(&request->held_body), request->held_body.length,
                             limits, JSON_DEFER_NONE, &document, err));
    enum status status = read_body(engine_caps(request->engine), document.root, &tuning, err);
    json_document_free(&document);
    TRY(status);
    return tuning_file_set(request->api->tuning_file, &tuning, err);
}

static enum status answer_put(struct request *request, struct error *err)
{
    uint64_t values =
        min_u64(json_body_most_values(&request->held_body, request->settings), TUNING_MAX_VALUES);
    TRY(parse_budget_reserve(request,
                             values * JSON_TREE_BYTES_PER_VALUE + request->held_body.length));
    TRY(request_work(request, store, request, true, err));
    parse_budget_release(request);
    return answer_get(request, err);
}

const struct handler put_tuning_handler = {
    .open = json_body_open, .write = request_hold_body, .answer = answer_put};

static enum status forget(void *context, struct error *err)
{
    return tuning_file_set(context, NULL, err);
}

static enum status answer_delete(struct request *request, struct error *err)
{
    TRY(request_work(request, forget, request->api->tuning_file, true, err));
    request->reply.status = HTTP_NO_CONTENT;
    return STATUS_OK;
}

const struct handler delete_tuning_handler = {.answer = answer_delete};
