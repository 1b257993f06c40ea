/* The routes of named kernels. */
#include <string.h>

#include "api/core/item_routes.h"
#include "api/core/json_body.h"
#include "api/core/query.h"
#include "api/core/reply.h"
#include "api/core/request.h"
#include "api/json/field.h"
#include "api/json/print.h"
#include "base/device/language.h"
#include "base/system/clock.h"
#include "engine/kernels/pipeline_cache.h"
#include "plan/ops/block_layout.h"
#include "proto/json/writer.h"
#include "proto/text/name.h"

struct kernel_request {
    bool form_typed;
    struct named_kernel named;      /* For a GET, only the summary's members are valid. */
    const struct fields *constants; /* From a PUT's query, until they are moved to `named`. */

    struct kernel *listing; /* A build that only finds the constants' types. */
    struct kernel *kernel;
    bool known;
    uint64_t asked_ns, compile_ns;
    struct registry_change *change;
};

static enum status check_name(struct request *request, struct error *err)
{
    return name_check("kernel", request->subject, err);
}

static void close_kernel_request(struct request *request)
{
    struct kernel_request *state = request->state;
    registry_change_release(state->change);
    kernel_release(state->listing);
    kernel_release(state->kernel);
}

/* A PUT may leave required constants to each run. */
static enum status take_constants(struct request *request, struct interface interface,
                                  struct error *err)
{
    struct kernel_request *state = request->state;
    struct spec_constant *optional = arena_copy(&request->arena, interface.constants,
                                                interface.constant_count * sizeof *optional);
    for (size_t i = 0; i < interface.constant_count; i++)
        optional[i].required = false;
    interface.constants = optional;
    struct constant_value *values = NULL;
    TRY(fields_to_constants(&interface, state->constants, &request->arena, &values, err));
    state->named.source.constants = values;
    state->named.source.constant_count = state->constants->count;
    state->constants = NULL;
    return STATUS_OK;
}

/* Moves the error's JSON pointer into its text, since a client would take it for a place in the
 * body. */
static enum status within_constants(enum status status, struct error *err)
{
    if (status == STATUS_OK)
        return status;
    return error_set(err, status, "in ?constants=%s: %s", err->pointer, err->detail);
}

static enum status await_constants(struct request *request, struct error *err)
{
    struct kernel_request *state = request->state;
    if (!state->listing) {
        struct module_source source = state->named.source;
        source.goal = MODULE_LIST_CONSTANTS;
        const struct digest key = module_variant_key(&state->named.key, &source);
        state->listing = kernel_ref_user(engine_pipeline_cache(request->engine), &source, &key,
                                         &request->grant.principal, 0, NULL);
    }
    enum status status = kernel_await(state->listing, &request->waiter, err);
    if (status != STATUS_OK && status != STATUS_PENDING)
        request->reply.faulty = kernel_module(state->listing);
    TRY(status);
    TRY(within_constants(take_constants(request, kernel_module(state->listing)->interface, err),
                         err));
    if (state->named.source.constant_count > 0)
        state->named.key = module_variant_key(&state->named.key, &state->named.source);
    return STATUS_OK;
}

static enum status await_build(struct request *request, struct error *err)
{
    struct kernel_request *state = request->state;
    TRY(engine_check_ready(request->engine, err));
    if (!state->asked_ns)
        state->asked_ns = clock_ns();
    if (state->constants)
        TRY(await_constants(request, err));
    if (!state->kernel)
        state->kernel =
            kernel_ref_user(engine_pipeline_cache(request->engine), &state->named.source,
                            &state->named.key, &request->grant.principal, 0, &state->known);
    enum status status = kernel_await(state->kernel, &request->waiter, err);
    if (status == STATUS_PENDING)
        return status;
    state->compile_ns = clock_ns() - state->asked_ns;
    request->reply.faulty = status == STATUS_OK ? NULL : kernel_module(state->kernel);
    return status;
}

static void describe(struct request *request, unsigned status)
{
    const struct kernel_request *state = request->state;
    const struct module *module = kernel_module(state->kernel);
    struct text *out = &request->reply.body;
    json_write_object(out, NULL);
    kernel_print_summary(out, &state->named);
    const struct interface interface = module_user_interface(module);
    kernel_print_interface(out, &interface);
    json_write_millionths(out, "compile_ms", state->compile_ns);
    json_write_bool(out, "cached", state->known || module->from_disk);
    json_write_object_end(out);
    reply_json(&request->reply, status);
}

static enum status read_constants(struct request *request, const char *json, struct error *err)
{
    struct kernel_request *state = request->state;
    struct json_document document;
    TRY(json_document_load(json, strlen(json), json_body_limits(request->settings), &document,
                           err));
    const struct reader reader = {.document = &document, .arena = &request->arena};
    enum status status = json_is_object(document.root)
                             ? field_read_fields(&reader, document.root, &state->constants, err)
                             : field_refuse(document.root, "an object of values, by name", err);
    json_document_free(&document);
    return status;
}

static enum status open_put(struct request *request, struct error *err)
{
    struct kernel_request *state = request->state;
    TRY(check_name(request, err));
    const char *entry = query_text(&request->url, "entry");
    state->named = (struct named_kernel){
        .item.name = request->subject,
        .source = {.namespace = request->namespace, .entry = entry && entry[0] ? entry : NULL}};
    const char *language = query_text(&request->url, "language");
    if (language)
        TRY(language_parse(language, &state->named.source.language, err));
    const char *constants = query_text(&request->url, "constants");
    if (constants)
        TRY(within_constants(read_constants(request, constants, err), err));
    state->form_typed = request_is_form(request);
    return request->body_length == LENGTH_UNKNOWN
               ? STATUS_OK
               : kernel_check_source_size(request->settings, request->body_length, err);
}

static enum status write_put(struct request *request, const void *bytes, size_t size, size_t *taken,
                             struct error *err)
{
    *taken = size;
    TRY(kernel_check_source_size(request->settings, request->held_body.length + size, err));
    return request_append(request, &request->held_body, bytes, size, err);
}

static enum status read_source(void *context, struct error *err)
{
    const struct request *request = context;
    struct kernel_request *state = request->state;
    const struct text *body = &request->held_body;
    if (body->length == 0)
        return error_set(err, STATUS_BAD_REQUEST,
                         "the body is empty; send the kernel's source, as with curl -T FILE");
    /* Intact SPIR-V contains NULs, so it does not meet this condition. */
    if (state->form_typed && strcspn(body->chars, "\r\n") == body->length)
        return error_set(err, STATUS_BAD_REQUEST,
                         "the source came as a form and has no newline, as when curl -d @FILE has "
                         "run its lines together; send it with curl -T FILE, or end it with a "
                         "newline");
    state->named.source.bytes = body->chars;
    state->named.source.size = body->length;
    state->named.key = module_key(&state->named.source);
    return STATUS_OK;
}

static enum status answer_put(struct request *request, struct error *err)
{
    struct kernel_request *state = request->state;
    if (!state->change) {
        TRY(request_work(request, read_source, request, json_body_is_slow(&request->held_body),
                         err));
        TRY(await_build(request, err));
        state->named.language = kernel_module(state->kernel)->language;
        state->change =
            registry_put(engine_registry(request->engine), &named_kernel_copy(&state->named)->item);
    }
    bool existed = false;
    TRY(registry_change_await(state->change, &request->waiter, &existed, err));
    describe(request, existed ? HTTP_OK : HTTP_CREATED);
    return STATUS_OK;
}

const struct handler put_kernel_handler = {
    .state_size = sizeof(struct kernel_request),
    .open = open_put,
    .write = write_put,
    .answer = answer_put,
    .close = close_kernel_request,
};

static enum status answer_get(struct request *request, struct error *err)
{
    static const char *const formats[] = {"json", "source"};
    struct kernel_request *state = request->state;
    if (!state->kernel) {
        size_t format = 0;
        const struct named_kernel *named = NULL;
        TRY(query_choice(&request->url, "format", formats, COUNT_OF(formats), &format, err));
        TRY(registry_find_kernel(engine_registry(request->engine), request->namespace,
                                 request->subject, &named, err));
        if (format > 0) {
            TRY(request_charge(request, named->source.size, err));
            text_append_bytes(&request->reply.body, named->source.bytes, named->source.size);
            request->reply.status = HTTP_OK;
            reply_header(&request->reply, "Content-Type", "application/octet-stream");
            return STATUS_OK;
        }
        state->named = (struct named_kernel){.item.name = request->subject,
                                             .source = named->source,
                                             .language = named->language,
                                             .key = named->key};
    }
    TRY(await_build(request, err));
    describe(request, HTTP_OK);
    return STATUS_OK;
}

const struct handler get_kernel_handler = {
    .state_size = sizeof(struct kernel_request),
    .open = check_name,
    .answer = answer_get,
    .close = close_kernel_request,
};

static enum status answer_delete(struct request *request, struct error *err)
{
    struct kernel_request *state = request->state;
    return item_route_delete(request, &kernel_item_class, &state->change, err);
}

const struct handler delete_kernel_handler = {
    .state_size = sizeof(struct kernel_request),
    .open = check_name,
    .answer = answer_delete,
    .close = close_kernel_request,
};

static void write_entry(struct text *out, const struct item *item)
{
    kernel_print_summary(out, (const struct named_kernel *)item);
}

static enum status answer_list(struct request *request, struct error *err)
{
    return item_route_list(request, &kernel_item_class, write_entry, err);
}

const struct handler list_kernels_handler = {.answer = answer_list};
