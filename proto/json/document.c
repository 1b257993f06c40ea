/* Builds jansson's tree from the tokens of a text that has been outlined. */
#include "proto/json/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where a value of the tree is in the text. A document's places are in order of address. */
struct json_place {
    const json_t *value;
    struct json_span span; /* Only its start, unless it is a deferred array. */
};

struct tree_builder {
    struct json_token token;
    struct json_document *document;
    enum json_deferral deferral;
    struct error *err;
};

static enum status refuse_memory(struct error *err)
{
    return error_set(err, STATUS_OUT_OF_MEMORY, "no memory to parse the JSON");
}

static enum status refuse(const struct tree_builder *builder, const struct json_token *token,
                          const char *reason)
{
    return json_token_refuse(token, builder->document->outline.text, reason, builder->err);
}

static enum status decode_string(const struct tree_builder *builder, json_t **out)
{
    struct json_token token = builder->token;
    json_error_t error;
    *out = json_loadb(token.start, (size_t)(token.end - token.start), JSON_DECODE_ANY, &error);
    if (*out)
        return STATUS_OK;
    /* When an allocation fails, jansson mostly gives no reason. */
    if (error.text[0] == '\0' || json_error_code(&error) == json_error_out_of_memory)
        return refuse_memory(builder->err);
    token.end = token.start + error.position;
    char *quote = strstr(error.text, " near "); /* json_token_refuse adds its own. */
    if (quote)
        *quote = '\0';
    bool has_nul = json_error_code(&error) == json_error_null_character;
    return refuse(builder, &token, has_nul ? "a string may not hold \\u0000" : error.text);
}

static enum status make_number(const struct tree_builder *builder, json_t **out)
{
    struct numeral numeral = json_token_numeral(&builder->token);
    if (isinf(numeral.nearest))
        return refuse(builder, &builder->token, "real number overflow");
    int64_t integer = 0;
    bool is_integer =
        builder->token.kind == JSON_TOKEN_INTEGER && numeral_store(&numeral, DTYPE_I64, &integer);
    *out = is_integer ? json_integer(integer) : json_real(numeral.nearest);
    return STATUS_OK;
}

/* The value that the current token starts, without its contents. NULL if memory ran out. */
static enum status make_value(const struct tree_builder *builder, json_t **out)
{
    const struct json_token *token = &builder->token;
    size_t length = (size_t)(token->end - token->start);
    switch (token->kind) {
    case JSON_TOKEN_INTEGER:
    case JSON_TOKEN_REAL:
        return make_number(builder, out);
    case JSON_TOKEN_STRING:
        if (!token->is_plain)
            return decode_string(builder, out);
        *out = json_stringn_nocheck(token->start + 1, length - 2);
        break;
    case JSON_TOKEN_NON_FINITE:
        *out = json_stringn_nocheck(token->start, length);
        break;
    case JSON_TOKEN_BOOLEAN:
        *out = json_boolean(*token->start == 't');
        break;
    case JSON_TOKEN_NULL:
        *out = json_null();
        break;
    default:
        *out = token->kind == JSON_TOKEN_ARRAY ? json_array() : json_object();
    }
    return STATUS_OK;
}

static bool add_place(struct json_document *document, const json_t *value, const char *start)
{
    enum { FIRST_ROOM = 8 };
    size_t count = document->place_count;
    if (count == 0 || (count >= FIRST_ROOM && (count & (count - 1)) == 0)) {
        struct json_place *grown =
            reallocarray(document->places, count ? 2 * count : FIRST_ROOM, sizeof *grown);
        if (!grown)
            return false;
        document->places = grown;
    }
    document->places[document->place_count++] = (struct json_place){value, {.start = start}};
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): the outline's depth is limited. */

/* From the current token. The caller drops *out, on failure too. */
static enum status build_value(struct tree_builder *builder, bool is_data, json_t **out);

static enum status build_items(struct tree_builder *builder, json_t *array)
{
    if (json_token_next(&builder->token) == JSON_TOKEN_ARRAY_END)
        return STATUS_OK;
    for (;; json_token_next(&builder->token)) {
        json_t *item = NULL;
        enum status status = build_value(builder, false, &item);
        if (item && json_array_append_new(array, item) != 0)
            return refuse_memory(builder->err);
        if (status != STATUS_OK || !json_token_skip_comma(&builder->token))
            return status;
    }
}

/* The current token is the key's. */
static enum status build_member(struct tree_builder *builder, json_t *object, const char *key,
                                size_t length)
{
    size_t max_members = builder->document->max_members;
    if (max_members && ++builder->document->member_count > max_members)
        return error_set(builder->err, STATUS_TOO_LARGE,
                         "the JSON has more than %zu fields in one object and those inside it, "
                         "which is more than this request can use; put values in arrays",
                         max_members);
    if (json_object_getn(object, key, length))
        return refuse(builder, &builder->token, "duplicate object key");
    json_token_next(&builder->token); /* The colon. */
    json_token_next(&builder->token);
    json_t *value = NULL;
    bool is_data = length == strlen("data") && memcmp(key, "data", length) == 0;
    enum status status = build_value(builder, is_data, &value);
    if (value && json_object_setn_new_nocheck(object, key, length, value) != 0)
        return refuse_memory(builder->err);
    return status;
}

static enum status build_members(struct tree_builder *builder, json_t *object)
{
    struct json_token *token = &builder->token;
    while (json_token_next(token) == JSON_TOKEN_STRING) {
        json_t *decoded = NULL;
        if (!token->is_plain)
            TRY(decode_string(builder, &decoded));
        const char *key = decoded ? json_string_value(decoded) : token->start + 1;
        size_t length = decoded ? json_string_length(decoded) : (size_t)(token->end - key) - 1;
        enum status status = build_member(builder, object, key, length);
        json_decref(decoded);
        if (status != STATUS_OK || !json_token_skip_comma(token))
            return status;
    }
    return STATUS_OK;
}

static enum status build_value(struct tree_builder *builder, bool is_data, json_t **out)
{
    struct json_token *token = &builder->token;
    TRY(make_value(builder, out));
    if (!*out || !add_place(builder->document, *out, token->start))
        return refuse_memory(builder->err);
    if (token->kind == JSON_TOKEN_OBJECT)
        return build_members(builder, *out);
    if (token->kind != JSON_TOKEN_ARRAY)
        return STATUS_OK;
    if (builder->deferral != JSON_DEFER_ALL && !(builder->deferral == JSON_DEFER_DATA && is_data))
        return build_items(builder, *out);
    struct json_document *document = builder->document;
    struct json_span *span = &document->places[document->place_count - 1].span;
    *span = json_outline_span(&document->outline, token->start);
    token->end = span->end;
    return STATUS_OK;
}
/* NOLINTEND(misc-no-recursion) */

static int compare_addresses(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const struct json_place *)a)->value;
    uintptr_t right = (uintptr_t)((const struct json_place *)b)->value;
    return (left > right) - (left < right);
}

/* Builds the value that the current token starts, and leaves the token at its end. The document
 * has its outline, and is freed on failure. */
static enum status build_root(struct tree_builder *builder)
{
    struct json_document *document = builder->document;
    enum status status = build_value(builder, false, &document->root);
    if (status == STATUS_OK)
        qsort(document->places, document->place_count, sizeof *document->places, compare_addresses);
    else
        json_document_free(document);
    return status;
}

static enum status build(struct json_document *document, const struct json_span *value,
                         enum json_deferral deferral, struct error *err)
{
    struct tree_builder builder = {.token = {.end = value->start, .limit = value->end},
                                   .document = document,
                                   .deferral = deferral,
                                   .err = err};
    json_token_next(&builder.token);
    return build_root(&builder);
}

enum status json_document_borrow(const char *text, size_t size, struct json_limits limits,
                                 enum json_deferral deferral, struct json_document *out,
                                 struct error *err)
{
    *out = (struct json_document){.owns_outline = true};
    TRY(json_outline_make(text, size, limits, &out->outline, err));
    return build(out, &out->outline.root, deferral, err);
}

enum status json_document_load(const void *bytes, size_t size, struct json_limits limits,
                               struct json_document *out, struct error *err)
{
    *out = (struct json_document){0};
    struct text copy = {0};
    text_append_bytes(&copy, bytes, size);
    enum status status =
        copy.failed ? refuse_memory(err)
                    : json_document_borrow(copy.chars, size, limits, JSON_DEFER_NONE, out, err);
    if (status == STATUS_OK)
        out->owned_text = copy.chars;
    else
        text_free(&copy);
    return status;
}

enum status json_document_open(const struct json_outline *outline, const struct json_span *value,
                               size_t max_members, struct json_document *out, struct error *err)
{
    *out = (struct json_document){.outline = *outline, .max_members = max_members};
    return build(out, value, JSON_DEFER_ALL, err);
}

void json_document_free(struct json_document *document)
{
    json_decref(document->root);
    free(document->places);
    if (document->owns_outline)
        json_outline_free(&document->outline);
    free(document->owned_text);
    *document = (struct json_document){0};
}

enum status json_tree_load(const char *text, size_t size, json_t **out, struct error *err)
{
    struct json_document document;
    *out = NULL;
    TRY(json_document_borrow(text, size, (struct json_limits){0}, JSON_DEFER_NONE, &document, err));
    *out = json_incref(document.root);
    json_document_free(&document);
    return STATUS_OK;
}

json_t *json_tree_or_null(const char *text)
{
    json_t *tree;
    struct error ignored;
    return text && json_tree_load(text, strlen(text), &tree, &ignored) == STATUS_OK ? tree : NULL;
}

/* jansson has one true, one false and one null. Any place of theirs has the same text. */
struct json_span json_document_span(const struct json_document *document, const json_t *value)
{
    const struct json_place *place =
        bsearch(&(struct json_place){.value = value}, document->places, document->place_count,
                sizeof *place, compare_addresses);
    return place->span.end ? place->span : json_outline_span(&document->outline, place->span.start);
}

enum status json_document_visit_items(const struct json_document *document, const json_t *array,
                                      json_item_visitor *visit, void *context, struct error *err)
{
    struct json_span items = json_document_span(document, array);
    struct json_document item;
    struct tree_builder builder = {.token = {.end = items.start, .limit = items.end},
                                   .document = &item,
                                   .deferral = JSON_DEFER_ALL,
                                   .err = err};
    for (size_t i = 0; i < items.item_count; i++) {
        item = (struct json_document){.outline = document->outline,
                                      .member_count = document->member_count,
                                      .max_members = document->max_members};
        json_token_next(&builder.token); /* The opening bracket, or a comma. */
        json_token_next(&builder.token);
        enum status status = build_root(&builder);
        if (status == STATUS_OK)
            status = visit(&item, i, context, err);
        json_document_free(&item);
        if (status != STATUS_OK)
            return error_within(err, "/%zu", i);
    }
    return STATUS_OK;
}

void json_document_write(struct text *out, const struct json_document *document,
                         const json_t *value)
{
    struct json_span span = json_document_span(document, value);
    text_append_bytes(out, span.start, json_span_size(&span));
}
