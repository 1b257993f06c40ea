/* Reads a `run` op's bindings and blocks from JSON, before it is known what the kernel takes. */
#include "api/json/field.h"
#include "base/device/caps.h"

/* A block may have fields called "dtype" or "base64", but their values are never strings. */
static bool is_tensor_object(const json_t *value)
{
    return field_is_name(json_object_get(value, "dtype")) ||
           field_is_name(json_object_get(value, "base64"));
}

static bool holds_object(const struct reader *reader, const json_t *value)
{
    if (!json_is_array(value))
        return json_is_object(value);
    struct json_span text = json_document_span(reader->document, value);
    return json_span_holds(&text, JSON_TOKEN_OBJECT);
}

static enum status read_numbers(const struct reader *reader, const json_t *value,
                                struct fields *out, struct error *err)
{
    if (field_is_name(value) || json_is_null(value))
        return field_refuse(value, "a number, an array or an object of fields", err);
    *out = (struct fields){.kind = FIELDS_NUMBERS};
    return field_read_tensor(reader, value, &out->numbers, err);
}

/* The recursion is as deep as the JSON, whose depth is limited. */
static enum status read_fields(const struct reader *reader, const json_t *value, void *fields,
                               struct error *err)
{
    struct fields *out = fields;
    if (!holds_object(reader, value) || is_tensor_object(value))
        return read_numbers(reader, value, out, err);
    size_t count = field_count_items(reader, value) + json_object_size(value);
    struct fields *items = ARENA_NEW(reader->arena, struct fields, count);
    const char **keys = ARENA_NEW(reader->arena, const char *, json_object_size(value));
    *out = (struct fields){.kind = json_is_object(value) ? FIELDS_OBJECT : FIELDS_LIST,
                           .keys = keys,
                           .items = items,
                           .count = count};

    if (json_is_array(value))
        return field_read_items(reader, value, read_fields, items, sizeof *items, err);
    const char *key = NULL;
    json_t *item = NULL;
    json_object_foreach ((json_t *)value, key, item) {
        *keys++ = arena_string(reader->arena, key);
        if (read_fields(reader, item, items++, err) != STATUS_OK)
            return json_error_within_key(err, key);
    }
    return STATUS_OK;
}

enum status field_read_fields(const struct reader *reader, const json_t *value,
                              const struct fields **out, struct error *err)
{
    struct fields *fields = ARENA_NEW(reader->arena, struct fields, 1);
    *out = fields;
    return read_fields(reader, value, fields, err);
}

static enum status read_zeros(const struct reader *reader, const json_t *object,
                              struct argument *out, struct error *err)
{
    static const char *const keys[] = {"out", "dtype", "shape"};
    TRY(json_keys_check(object, keys, COUNT_OF(keys), err));
    TRY(field_within(field_read_name(reader, field_get(object, "out"), &out->out, err), "out",
                     err));
    const json_t *dtype = field_get(object, "dtype");
    if (dtype)
        TRY(field_within(field_read_dtype(reader, dtype, &out->dtype, err), "dtype", err));
    const json_t *shape = field_get(object, "shape");
    return field_within(shape ? field_read_extents(reader, shape, &out->shape, err)
                              : error_set(err, STATUS_BAD_REQUEST,
                                          "missing; a new buffer needs one. To change a buffer "
                                          "that exists, bind its name alone"),
                        "shape", err);
}

static enum status read_argument(const struct reader *reader, const json_t *value, void *argument,
                                 struct error *err)
{
    struct argument *out = argument;
    if (json_is_null(value))
        return STATUS_OK;
    if (field_is_name(json_object_get(value, "out")))
        return read_zeros(reader, value, out, err);
    if (!json_is_object(value) || is_tensor_object(value))
        return field_read_operand(reader, value, &out->operand, err);

    const json_t *data = json_object_get(value, "data");
    size_t tensor_keys = 1 + (json_object_get(value, "shape") != NULL);
    if (data && !holds_object(reader, data) && json_object_size(value) == tensor_keys)
        TRY(field_read_operand(reader, value, &out->operand, err));
    return field_read_fields(reader, value, &out->fields, err);
}

enum status field_read_bindings(const struct reader *reader, const json_t *value,
                                const struct arguments **out, struct error *err)
{
    if (!json_is_array(value) && !json_is_object(value))
        return field_refuse(value, "an array of operands, or an object of them by name", err);
    size_t count = field_count_items(reader, value) + json_object_size(value);
    if (count > MAX_BINDINGS)
        return error_set(err, STATUS_INVALID_ARGUMENT,
                         "there are %zu, and no kernel has more than %d", count, MAX_BINDINGS);
    struct argument *items = ARENA_NEW(reader->arena, struct argument, count);
    *out = arena_copy(reader->arena, &(struct arguments){items, count, json_is_object(value)},
                      sizeof **out);

    if (json_is_array(value))
        return field_read_items(reader, value, read_argument, items, sizeof *items, err);
    const char *key = NULL;
    json_t *item = NULL;
    json_object_foreach ((json_t *)value, key, item) {
        items->key = arena_string(reader->arena, key);
        if (read_argument(reader, item, items++, err) != STATUS_OK)
            return json_error_within_key(err, key);
    }
    return STATUS_OK;
}
