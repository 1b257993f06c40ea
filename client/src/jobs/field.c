/* Writes the fields of a caller's op as JSON. */
#include "src/jobs/field.h"

#include <inttypes.h>
#include <string.h>

#include "proto/formats/tensor_json.h"
#include "proto/json/json.h"
#include "proto/text/charset.h"
#include "src/jobs/draft.h"

static enum status refuse(const char *why, struct error *err)
{
    return error_set(err, STATUS_INVALID_ARGUMENT, "%s", why);
}

enum status field_write_WORD(struct text *out, const void *member, struct error *err)
{
    const field_WORD *word = member;
    if (!*word)
        return refuse("it is NULL, and needs a string", err);
    json_append_string(out, *word);
    return STATUS_OK;
}

enum status field_write_NAME(struct text *out, const void *member, struct error *err)
{
    return field_write_WORD(out, member, err);
}

/* The text is sent as it was written: printing the tree again would round large integers. */
static enum status write_job_text(struct text *out, struct text *json, struct error *err)
{
    if (json->failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "no memory for the job's text");
    TRY(charset_decode(json, NULL, err));
    json_t *job;
    TRY(json_tree_load(json->chars, json->length, &job, err));
    bool is_object = json_is_object(job);
    json_decref(job);
    if (!is_object)
        return refuse("it must be one job, as a JSON object", err);
    text_append(out, strchr(json->chars, '{'));
    return STATUS_OK;
}

enum status field_write_JOB(struct text *out, const void *member, struct error *err)
{
    struct text json = {0};
    text_append(&json, *(const field_JOB *)member);
    enum status status = write_job_text(out, &json, err);
    text_free(&json);
    return status;
}

enum status field_write_FLAG(struct text *out, const void *member, struct error *err)
{
    (void)err;
    text_append(out, *(const field_FLAG *)member ? "true" : "false");
    return STATUS_OK;
}

enum status field_write_CHOICE(struct text *out, const void *member, struct error *err)
{
    return field_write_FLAG(out, *(const field_CHOICE *)member, err);
}

enum status field_write_INTEGER(struct text *out, const void *member, struct error *err)
{
    (void)err;
    text_printf(out, "%" PRId64, *(const field_INTEGER *)member);
    return STATUS_OK;
}

enum status field_write_COUNT(struct text *out, const void *member, struct error *err)
{
    (void)err;
    text_printf(out, "%" PRIu64, *(const field_COUNT *)member);
    return STATUS_OK;
}

enum status field_write_SECONDS(struct text *out, const void *member, struct error *err)
{
    (void)err;
    json_append_real(out, *(const field_SECONDS *)member);
    return STATUS_OK;
}

enum status field_write_NUMBER(struct text *out, const void *member, struct error *err)
{
    const field_NUMBER *number = member;
    if (number->real && !number->integer) {
        json_append_real(out, *number->real);
        return STATUS_OK;
    }
    if (number->integer && !number->real)
        return field_write_INTEGER(out, number->integer, err);
    return refuse("set exactly one of real and integer", err);
}

static enum status read_dtype(gpuserve_dtype dtype, enum dtype *out, struct error *err)
{
    const char *name = gpuserve_dtype_name(dtype);
    if (!name)
        return error_set(err, STATUS_INVALID_ARGUMENT, "%d is not a gpuserve_dtype", (int)dtype);
    return dtype_parse(name, out, err);
}

enum status field_write_DTYPE(struct text *out, const void *member, struct error *err)
{
    enum dtype dtype = DTYPE_NONE;
    TRY(read_dtype(*(const field_DTYPE *)member, &dtype, err));
    json_append_string(out, dtype_name(dtype));
    return STATUS_OK;
}

static enum status write_array(struct text *out, const gpuserve_array *array, struct error *err)
{
    struct tensor tensor = {.data = (void *)(array->data ? array->data : "")};
    TRY(read_dtype(array->dtype, &tensor.type.dtype, err));
    if (array->rank > 0 && !array->shape)
        return refuse("the array has a rank, but its shape is NULL", err);
    for (size_t i = 0; i < array->rank; i++)
        TRY(shape_append(&tensor.type.shape, array->shape[i], err));
    if (shape_check(&tensor.type.shape, err) != STATUS_OK)
        return STATUS_INVALID_ARGUMENT; /* It is not this process that lacks the memory. */
    if (!array->data && array_bytes(&tensor.type) > 0)
        return refuse("the array has elements, but its data is NULL", err);
    tensor_json_write(out, &tensor, TENSOR_ENCODING_BASE64);
    return STATUS_OK;
}

enum status field_write_OPERAND(struct text *out, const void *member, struct error *err)
{
    const field_OPERAND *operand = member;
    if (!!operand->name + !!operand->real + !!operand->integer + !!operand->array != 1)
        return refuse("set exactly one of name, real, integer and array", err);
    if (operand->name)
        return field_write_NAME(out, &operand->name, err);
    if (operand->array)
        return write_array(out, operand->array, err);
    return field_write_NUMBER(out, &(gpuserve_number){operand->real, operand->integer}, err);
}

struct list {
    const char *brackets;
    field_writer *write_item;
    const void *items;
    size_t count, item_size;
};
#define LIST(brackets, write_item, of)                                                             \
    ((struct list){brackets, write_item, (of)->items, (of)->count, sizeof *(of)->items})

static enum status write_list(struct text *out, struct list list, struct error *err)
{
    if (list.count > 0 && !list.items)
        return error_set(err, STATUS_INVALID_ARGUMENT, "count is %zu, but items is NULL",
                         list.count);
    text_append_bytes(out, &list.brackets[0], 1);
    for (size_t i = 0; i < list.count; i++) {
        text_append(out, i ? "," : "");
        TRY(list.write_item(out, (const char *)list.items + i * list.item_size, err));
    }
    text_append_bytes(out, &list.brackets[1], 1);
    return STATUS_OK;
}

enum status field_write_INTEGERS(struct text *out, const void *member, struct error *err)
{
    return write_list(out, LIST("[]", field_write_INTEGER, (const field_INTEGERS *)member), err);
}

enum status field_write_OPERANDS(struct text *out, const void *member, struct error *err)
{
    return write_list(out, LIST("[]", field_write_OPERAND, (const field_OPERANDS *)member), err);
}

static enum status write_key(struct text *out, const char *key, struct error *err)
{
    if (!key)
        return refuse("a key is NULL, and each item needs one", err);
    json_append_string(out, key);
    text_append(out, ":");
    return STATUS_OK;
}

static enum status write_input(struct text *out, const void *item, struct error *err)
{
    const gpuserve_input *input = item;
    TRY(write_key(out, input->key, err));
    return field_write_OPERAND(out, &input->operand, err);
}

enum status field_write_INPUTS(struct text *out, const void *member, struct error *err)
{
    return write_list(out, LIST("{}", write_input, (const field_INPUTS *)member), err);
}

static enum status write_member(struct text *out, const void *item, struct error *err)
{
    const gpuserve_field *field = item;
    TRY(write_key(out, field->key, err));
    return field->fields.items ? field_write_FIELDS(out, &field->fields, err)
                               : field_write_OPERAND(out, &field->value, err);
}

enum status field_write_FIELDS(struct text *out, const void *member, struct error *err)
{
    return write_list(out, LIST("{}", write_member, (const field_FIELDS *)member), err);
}

static enum status write_binding(struct text *out, const void *item, struct error *err)
{
    const gpuserve_binding *binding = item;
    if (binding->fields.items)
        return field_write_FIELDS(out, &binding->fields, err);
    if (!binding->out)
        return field_write_OPERAND(out, &binding->operand, err);
    text_append(out, "{\"out\":");
    json_append_string(out, binding->out);
    if (binding->dtype) {
        text_append(out, ",\"dtype\":");
        TRY(field_write_DTYPE(out, &binding->dtype, err));
    }
    text_append(out, ",\"shape\":");
    TRY(field_write_INTEGERS(out, &binding->shape, err));
    text_append(out, "}");
    return STATUS_OK;
}

static enum status write_named_binding(struct text *out, const void *item, struct error *err)
{
    TRY(write_key(out, ((const gpuserve_binding *)item)->key, err));
    return write_binding(out, item, err);
}

enum status field_write_ARGUMENTS(struct text *out, const void *member, struct error *err)
{
    const field_ARGUMENTS *bindings = member;
    for (size_t i = 0; bindings->items && i < bindings->count; i++)
        if (bindings->items[i].key)
            return write_list(out, LIST("{}", write_named_binding, bindings), err);
    return write_list(out, LIST("[]", write_binding, bindings), err);
}

static void write_bound(struct text *out, const int64_t *bound)
{
    if (bound)
        text_printf(out, "%" PRId64 ",", *bound);
    else
        text_append(out, "null,");
}

static enum status write_slice(struct text *out, const void *item, struct error *err)
{
    (void)err;
    const gpuserve_slice *slice = item;
    text_append(out, "[");
    write_bound(out, slice->start);
    write_bound(out, slice->stop);
    text_printf(out, "%" PRId64 "]", slice->step ? slice->step : 1);
    return STATUS_OK;
}

enum status field_write_SLICES(struct text *out, const void *member, struct error *err)
{
    return write_list(out, LIST("[]", write_slice, (const field_SLICES *)member), err);
}

enum status field_write_OPS(struct text *out, const void *member, struct error *err)
{
    const gpuserve_ops *ops = *(const field_OPS *)member;
    if (!ops || &ops->draft.json == out)
        return refuse("it needs a gpuserve_ops of its own", err);
    return draft_write_ops(out, ops, err);
}
