/* The routes that read, list and delete stored programs. */
#include "api/routes/programs/programs.h"

#include <string.h>

#include "api/core/item_routes.h"
#include "api/core/json_body.h"
#include "api/core/query.h"
#include "api/core/reply.h"
#include "proto/json/token.h"
#include "proto/json/writer.h"
#include "proto/text/name.h"

struct program_request {
    struct named_program *program;
    struct registry_change *change;
};

static bool is_identity_key(const struct json_token *token)
{
    static const char name[] = "\"name\"", bytes[] = "\"bytes\"";
    return !strncmp(token->start, name, strlen(name)) ||
           !strncmp(token->start, bytes, strlen(bytes));
}

/* Appends an object's members to an open object that has its name and bytes already, and so leaves
 * those out. Bare NaN and infinities, which only requests may have, get their quotes. */
static void append_members(struct text *out, const char *object)
{
    struct json_token token = {.end = strchr(object, '{') + 1, .limit = strrchr(object, '}')};
    bool at_key = true, skips = false;
    for (size_t depth = 0; json_token_next(&token) < JSON_TOKEN_END;) {
        if (at_key) {
            skips = is_identity_key(&token);
            text_append(out, skips ? "" : ",");
        }
        depth += token.kind == JSON_TOKEN_ARRAY || token.kind == JSON_TOKEN_OBJECT;
        depth -= token.kind == JSON_TOKEN_ARRAY_END || token.kind == JSON_TOKEN_OBJECT_END;
        at_key = depth == 0 && token.kind == JSON_TOKEN_COMMA;
        if (at_key || skips)
            continue;
        const char *quote = token.kind == JSON_TOKEN_NON_FINITE ? "\"" : "";
        text_append(out, quote);
        text_append_bytes(out, token.start, (size_t)(token.end - token.start));
        text_append(out, quote);
    }
}

static void write_identity(struct text *out, const struct named_program *program)
{
    json_write_string(out, "name", program->item.name);
    json_write_count(out, "bytes", strlen(program->text));
}

void program_write_entry(struct text *out, const struct item *item)
{
    const struct named_program *program = (const struct named_program *)item;
    write_identity(out, program);
    append_members(out, program->summary);
}

enum status program_check_name(struct request *request, struct error *err)
{
    return name_check("program", request->subject, err);
}

static void close_request(struct request *request)
{
    const struct program_request *state = request->state;
    cached_release(state->program ? &state->program->item.cached : NULL);
    registry_change_release(state->change);
}

static enum status describe(void *context, struct error *err)
{
    (void)err;
    struct request *request = context;
    const struct named_program *program = ((struct program_request *)request->state)->program;
    struct text *out = &request->reply.body;
    json_write_object(out, NULL);
    write_identity(out, program);
    append_members(out, program->text);
    json_write_object_end(out);
    return STATUS_OK;
}

static enum status answer_get(struct request *request, struct error *err)
{
    static const char *const formats[] = {"json", "source"};
    struct program_request *state = request->state;
    size_t format = 0;
    TRY(query_choice(&request->url, "format", formats, COUNT_OF(formats), &format, err));
    if (!state->program) {
        const struct registry *registry = engine_registry(request->engine);
        if (registry_ref_program(registry, request->namespace, request->subject, &state->program,
                                 err) != STATUS_OK)
            return registry_hint_program(registry, request->namespace, request->subject, err);
        TRY(request_charge(request, state->program->item.bytes, err));
    }
    if (format > 0) {
        text_append(&request->reply.body, state->program->text);
        request->reply.status = HTTP_OK;
        reply_header(&request->reply, "Content-Type", "application/octet-stream");
        return STATUS_OK;
    }
    TRY(request_work(request, describe, request, json_text_is_slow(state->program->item.bytes),
                     err));
    reply_json(&request->reply, HTTP_OK);
    return STATUS_OK;
}

const struct handler get_program_handler = {
    .state_size = sizeof(struct program_request),
    .open = program_check_name,
    .answer = answer_get,
    .close = close_request,
};

static enum status answer_delete(struct request *request, struct error *err)
{
    struct program_request *state = request->state;
    return item_route_delete(request, &program_item_class, &state->change, err);
}

const struct handler delete_program_handler = {
    .state_size = sizeof(struct program_request),
    .open = program_check_name,
    .answer = answer_delete,
    .close = close_request,
};

static enum status answer_list(struct request *request, struct error *err)
{
    return item_route_list(request, &program_item_class, program_write_entry, err);
}

const struct handler list_programs_handler = {.answer = answer_list};
