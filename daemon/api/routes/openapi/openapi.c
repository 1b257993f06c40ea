/* GET /openapi.json. The JSON files in this folder are the hand-written parts of that document.
 * This file joins them, and adds everything that the tables in proto/tables/ declare. */
#include <assert.h>
#include <ctype.h>
#include <pthread.h>

#include "api/core/reply.h"
#include "api/core/request.h"
#include "api/json/job_read.h"
#include "base/system/alloc.h"
#include "proto/base/embedded.h"
#include "proto/json/json.h"
#include "proto/json/writer.h"

extern const struct embedded_files openapi_files;

#define FIELD_TYPES "x-field-types"

/* "top_k" and "Op" give "TopKOp". */
static struct phrase schema_name(const char *name, const char *suffix)
{
    struct phrase stem = {0};
    for (size_t from = 0, to = 0; name[from]; from++) {
        bool initial = from == 0 || name[from - 1] == '_';
        if (name[from] != '_')
            stem.chars[to++] = (char)(initial ? toupper(name[from]) : name[from]);
    }
    return phrase("%s%s", stem.chars, suffix);
}

/* Borrows an object's member, and first creates it if it is missing. */
static json_t *member(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

static json_t *child(json_t *object, const char *key)
{
    return member(object, key, json_object);
}

static void append(json_t *object, const char *key, json_t *item)
{
    json_array_append_new(member(object, key, json_array), item);
}

static json_t *components(json_t *root, const char *kind)
{
    return child(child(root, "components"), kind);
}

static json_t *schema(json_t *root, const char *name)
{
    return child(components(root, "schemas"), name);
}

static json_t *reference(const char *kind, const char *name)
{
    return json_pack("{ss}", "$ref", phrase("#/components/%s/%s", kind, name).chars);
}

static void add_boot_header(json_t *response)
{
    json_object_set_new(child(response, "headers"), "Gpuserve-Boot",
                        reference("headers", "Gpuserve-Boot"));
}

/* Each HTTP status is a response, whose description lists its codes. */
static void add_error(json_t *root, const char *code, unsigned status)
{
    append(schema(root, "ErrorCode"), "enum", json_string(code));
    json_t *response = child(components(root, "responses"), phrase("%u", status).chars);
    const char *earlier = json_string_value(json_object_get(response, "description"));
    json_object_set_new(response, "description",
                        earlier ? json_sprintf("%s, %s", earlier, code) : json_string(code));
    json_object_set_new(child(child(response, "content"), "application/problem+json"), "schema",
                        reference("schemas", "Problem"));
    add_boot_header(response);
}

static void add_errors(json_t *root)
{
#define X(name, code, http) add_error(root, code, http);
#include "proto/tables/errors.def"
#undef X
}

static void add_dtypes(json_t *root)
{
    for (enum dtype dtype = DTYPE_NONE + 1; dtype < DTYPE_END; dtype++) {
        append(schema(root, "Dtype"), "enum", json_string(dtype_name(dtype)));
        if (dtype_kind(dtype) == DTYPE_KIND_FLOAT)
            append(schema(root, "FloatDtype"), "enum", json_string(dtype_name(dtype)));
    }
}

static void add_route(json_t *operation, const char *name, const char *method,
                      enum route_access access)
{
    static const char *const refusals[] = {"400", "401", "403", "422", "429", "500", "503"};
    json_object_set_new(operation, "operationId", json_string(name));
    if (access == ACCESS_PUBLIC)
        json_object_set_new(operation, "security", json_array());
    else
        append(operation, "parameters", reference("parameters", "Gpuserve-Namespace"));
    if (access == ACCESS_CALL)
        json_object_set_new(operation, "x-allows-run-tokens", json_true());

    json_t *responses = child(operation, "responses");
    if (strcmp(method, "GET") != 0)
        json_object_set_new(responses, "412", reference("responses", "412"));
    if (json_object_get(operation, "requestBody")) {
        append(operation, "parameters", reference("parameters", "Content-Encoding"));
        json_object_set_new(responses, "415", reference("responses", "415"));
    }
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        json_object_set_new(responses, refusals[i], reference("responses", refusals[i]));
    const char *status = NULL;
    json_t *response = NULL;
    json_object_foreach (responses, status, response)
        if (!json_object_get(response, "$ref"))
            add_boot_header(response);
}

/* The files call a parameter ROUTE.NAME where it has a meaning of its own, and else NAME. */
static void add_query(json_t *root, json_t *operation, const char *route, const char *name)
{
    struct phrase own = phrase("%s.%s", route, name);
    bool has_own = json_object_get(components(root, "parameters"), own.chars);
    append(operation, "parameters", reference("parameters", has_own ? own.chars : name));
}

static json_t *find_operation(json_t *root, const char *method, const char *path)
{
    struct phrase key = phrase("%s", method);
    for (char *letter = key.chars; *letter; letter++)
        *letter = (char)tolower(*letter);
    return child(child(child(root, "paths"), path), key.chars);
}

static void add_routes(json_t *root)
{
#define ROUTE(name, method, path, access)                                                          \
    json_t *name = find_operation(root, method, path);                                             \
    add_route(name, #name, method, ACCESS_##access);
#define QUERY(route, parameter) add_query(root, route, #route, parameter);
#include "proto/tables/routes.def"
#undef QUERY
#undef ROUTE
}

/* The files give a schema for each type of field. A description replaces the type's own. */
static json_t *add_field(json_t *root, json_t *object, const char *key, const char *type,
                         const char *description, bool required)
{
    json_t *field = child(child(object, "properties"), key);
    json_object_update(field, json_object_get(child(root, FIELD_TYPES), type));
    if (description)
        json_object_set_new(field, "description", json_string(description));
    if (required)
        append(object, "required", json_string(key));
    return field;
}

/* Adds the field that tells one member of a union from the others. */
static void add_tag(json_t *root, json_t *object, const char *key, const char *value)
{
    append(add_field(root, object, key, "string", NULL, true), "enum", json_string(value));
}

/* Adds the schema NAME + suffix, as a member of the union. */
static json_t *add_choice(json_t *root, const char *union_name, const char *name,
                          const char *suffix, const char *description)
{
    struct phrase own = schema_name(name, suffix);
    json_t *choices = schema(root, union_name), *link = reference("schemas", own.chars);
    json_object_set(child(child(choices, "discriminator"), "mapping"), name,
                    json_object_get(link, "$ref"));
    append(choices, "oneOf", link);

    json_t *object = schema(root, own.chars);
    json_object_set_new(object, "type", json_string("object"));
    json_object_set_new(object, "description", json_string(description));
    json_object_set_new(object, "additionalProperties", json_false());
    return object;
}

/* Gives the object the fields that the schema `list` has beside its list of ops. */
static void add_fields_of(json_t *root, json_t *object, const char *list)
{
    const char *key = NULL;
    json_t *field = NULL;
    json_object_foreach (child(schema(root, list), "properties"), key, field)
        if (strcmp(key, "ops") != 0)
            json_object_set(child(object, "properties"), key, field);
}

/* The files describe a job's fields once, in Program. A stored program has them all, and a call has
 * those that it lists with an empty schema. */
static void share_job_fields(json_t *root)
{
    json_t *fields = child(schema(root, "Program"), "properties");
    json_object_update(child(schema(root, "OpListProgram"), "properties"), fields);
    json_object_update_existing(child(schema(root, "Call"), "properties"), fields);
}

/* Adds the schemas of a job and of a program that are a single op. Each is a full copy of the op's,
 * since generators of clients handle a closed schema badly if it extends another. */
static void add_single_op(json_t *root, const char *name, const json_t *op)
{
    json_t *job = add_choice(root, "SingleOp", name, "Job", "");
    json_object_update_new(job, json_deep_copy(op));
    add_fields_of(root, job, "Program");
    json_t *program = add_choice(root, "SingleOpProgram", name, "ProgramDefinition", "");
    json_object_update_new(program, json_deep_copy(op));
    add_fields_of(root, program, "OpListProgram");
}

static void add_ops(json_t *root)
{
    json_t *words = NULL, *op = NULL;
#define WORDS(type, noun, rows)                                                                    \
    words = child(child(root, FIELD_TYPES), #type);                                                \
    json_object_set_new(words, "type", json_string("string"));                                     \
    rows
#define WORD(CONSTANT, text) append(words, "enum", json_string(text));
#define OP(KIND, name, description, rows)                                                          \
    op = add_choice(root, "Op", #name, "Op", description);                                         \
    add_tag(root, op, "op", #name);                                                                \
    rows add_single_op(root, #name, op);
#define REQUIRED(key, type, description) add_field(root, op, #key, #type, description, true);
#define OPTIONAL(key, type, description) add_field(root, op, #key, #type, description, false);
#define DEFAULT(key, type, literal, description)                                                   \
    json_object_set_new(add_field(root, op, #key, #type, description, false), "default",           \
                        json_tree_or_null(#literal));
#define OUT(use) add_field(root, op, "out", "name", NULL, !strcmp(#use, "REQUIRED"));
#include "proto/tables/ops.def"
}

static void add_suite(json_t *root, enum suite_id suite)
{
    json_t *job =
        add_choice(root, "Benchmark", suites[suite].name, "Benchmark", suites[suite].summary);
    add_tag(root, job, "op", BENCH_OP);
    add_tag(root, job, "suite", suites[suite].name);
#define BENCH_OPTION(key, type, flag, value, help)                                                 \
    if (suite_takes(suite, #key))                                                                  \
        add_field(root, job, #key, #type, help, false);
#include "proto/tables/suites.def"
    add_fields_of(root, job, "Program");
}

/* The document depends only on the build, so the first request writes it and later ones copy it. */
static struct text document;
static pthread_once_t document_once = PTHREAD_ONCE_INIT;

static void write_document(void)
{
    json_t *root = json_object();
    for (size_t i = 0; i < openapi_files.count; i++) {
        json_t *part = json_tree_or_null(openapi_files.items[i].text);
        assert(part && "a file in daemon/api/routes/openapi/ is not valid JSON");
        json_object_update_recursive(root, part);
        json_decref(part);
    }
    json_object_set_new(child(root, "info"), "version", json_string(GPUSERVE_VERSION));
    add_errors(root);
    add_dtypes(root);
    add_routes(root);
    share_job_fields(root);
    add_ops(root);
    for (enum suite_id suite = 0; suite < SUITE_COUNT; suite++)
        if (!suites[suite].on_wire)
            add_suite(root, suite);
    json_object_del(root, FIELD_TYPES);
    json_write_tree(&document, NULL, root);
    json_decref(root);
}

static enum status copy_document(void *out, struct error *err)
{
    (void)err;
    pthread_once(&document_once, write_document);
    text_append_bytes(out, alloc_checked_text(&document), document.length);
    return STATUS_OK;
}

static enum status answer_openapi(struct request *request, struct error *err)
{
    TRY(request_work(request, copy_document, &request->reply.body, true, err));
    reply_json(&request->reply, HTTP_OK);
    return STATUS_OK;
}

const struct handler get_openapi_handler = {.answer = answer_openapi};
