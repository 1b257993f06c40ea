/* Writes the members of a caller's op struct as JSON values. */
#include "src/jobs/field.h"

#include <string.h>

#include "proto/formats/tensor_json.h"
#include "proto/json/writer.h"
#include "src/jobs/draft.h"

static enum status refuse(const char *why, struct error *err)
{
    return error_set(err, STATUS_INVALID_ARGUMENT, "%s", why);
}

enum status field_write_string(struct text *out, const void *member, struct error *err)
{
    const char *string = *(const char *const *)member;
    if (!string)
        return refuse("it is NULL, and needs a string", err);
    json_write_string(out, NULL, string);
    return STATUS_OK;
}

enum status field_write_job(struct text *out, const void *member, struct error *err)
{
    json_t *job = NULL;
    TRY(draft_copy_json(out, *(const char *const *)member, &job, err));
    bool is_object = json_is_object(job);
    json_decref(job);
    return is_object ? STATUS_OK : refuse("it must be one job, as a JSON object", err);
}

/* Defines the writer of a C type whose every value is valid. */
#define PLAIN_WRITER(name, type, write)                                                            \
    enum status name(struct text *out, const void *member, struct error *err)                      \
    {                                                                                              \
        (void)err;                                                                                 \
        write(out, NULL, *(const type *)member);                                                   \
        return STATUS_OK;                                                                          \
    }
PLAIN_WRITER(field_write_flag, bool, json_write_bool)
PLAIN_WRITER(field_write_integer, int64_t, json_write_integer)
PLAIN_WRITER(field_write_count, uint64_t, json_write_count)
PLAIN_WRITER(field_write_real, double, json_write_exact)

enum status field_write_flag_pointer(struct text *out, const void *member, struct error *err)
{
    return field_write_flag(out, *(const bool *const *)member, err);
}

enum status field_write_number(struct text *out, const void *member, struct error *err)
{
    const gpuserve_number *number = member;
    if (!number->real == !number->integer)
        return refuse("set exactly one of real and integer", err);
    return number->real ? field_write_real(out, number->real, err)
                        : field_write_integer(out, number->integer, err);
}

static enum status read_dtype(gpuserve_dtype dtype, enum dtype *out, struct error *err)
{
    const char *name = gpuserve_dtype_name(dtype);
    if (!name)
        return error_set(err, STATUS_INVALID_ARGUMENT, "%d is not a gpuserve_dtype", (int)dtype);
    return dtype_parse(name, out, err);
}

enum status field_write_dtype(struct text *out, const void *member, struct error *err)
{
    enum dtype dtype = DTYPE_NONE;
    TRY(read_dtype(*(const gpuserve_dtype *)member, &dtype, err));
    json_write_string(out, NULL, dtype_name(dtype));
    return STATUS_OK;
}

static enum status write_json(struct text *out, const char *json, struct error *err)
{
    if (!json)
        return refuse("the JSON text is NULL", err);
    json_t *value = NULL;
    TRY(draft_copy_json(out, json, &value, err));
    json_decref(value);
    return STATUS_OK;
}

static enum status write_array(struct text *out, const gpuserve_array *array, struct error *err)
{
    if (array->rank == GPUSERVE_RANK_OF_JSON)
        return write_json(out, array->data, err);
    struct tensor tensor = {.data = (void *)(array->data ? array->data : "")};
    TRY(read_dtype(array->dtype, &tensor.type.dtype, err));
    if (array->rank > 0 && !array->shape)
        return refuse("the array has a rank, but its shape is NULL", err);
    for (size_t i = 0; i < array->rank; i++)
        TRY(shape_append(&tensor.type.shape, array->shape[i], err));
    if (shape_check(&tensor.type.shape, err) != STATUS_OK)
        return STATUS_INVALID_ARGUMENT; /* Its own status would blame this host's memory. */
    if (!array->data && array_bytes(&tensor.type) > 0)
        return refuse("the array has elements, but its data is NULL", err);
    tensor_json_write(out, &tensor, TENSOR_ENCODING_BASE64);
    return STATUS_OK;
}

static int count_members(const gpuserve_operand *operand)
{
    return !!operand->name + !!operand->real + !!operand->integer + !!operand->array;
}

enum status field_write_operand(struct text *out, const void *member, struct error *err)
{
    const gpuserve_operand *operand = member;
    if (count_members(operand) != 1)
        return refuse("set exactly one of name, real, integer and array", err);
    if (operand->name)
        return field_write_string(out, &operand->name, err);
    if (operand->array)
        return write_array(out, operand->array, err);
    return field_write_number(out, &(gpuserve_number){operand->real, operand->integer}, err);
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
    json_write_raw(out, NULL, &list.brackets[0], 1);
    for (size_t i = 0; i < list.count; i++)
        TRY(list.write_item(out, (const char *)list.items + i * list.item_size, err));
    text_append_bytes(out, &list.brackets[1], 1);
    return STATUS_OK;
}

enum status field_write_integers(struct text *out, const void *member, struct error *err)
{
    return write_list(out, LIST("[]", field_write_integer, (const gpuserve_integers *)member), err);
}

enum status field_write_operands(struct text *out, const void *member, struct error *err)
{
    return write_list(out, LIST("[]", field_write_operand, (const gpuserve_operands *)member), err);
}

static enum status write_key(struct text *out, const char *key, struct error *err)
{
    if (!key)
        return refuse("a key is NULL, and each item needs one", err);
    json_write_key(out, key);
    return STATUS_OK;
}

static enum status write_input(struct text *out, const void *item, struct error *err)
{
    const gpuserve_input *input = item;
    TRY(write_key(out, input->key, err));
    return field_write_operand(out, &input->operand, err);
}

enum status field_write_inputs(struct text *out, const void *member, struct error *err)
{
    return write_list(out, LIST("{}", write_input, (const gpuserve_inputs *)member), err);
}

static enum status write_member(struct text *out, const void *item, struct error *err)
{
    const gpuserve_field *field = item;
    TRY(write_key(out, field->key, err));
    return field->fields.items ? field_write_fields(out, &field->fields, err)
                               : field_write_operand(out, &field->value, err);
}

enum status field_write_fields(struct text *out, const void *member, struct error *err)
{
    const gpuserve_fields *fields = member;
    if (fields->count == 1 && fields->items && !fields->items->key && fields->items->value.array)
        return field_write_operand(out, &fields->items->value, err);
    return write_list(out, LIST("{}", write_member, fields), err);
}

static enum status write_binding(struct text *out, const void *item, struct error *err)
{
    const gpuserve_binding *binding = item;
    if (binding->fields.items)
        return field_write_fields(out, &binding->fields, err);
    if (!binding->out)
        return field_write_operand(out, &binding->operand, err);
    json_write_object(out, NULL);
    json_write_string(out, "out", binding->out);
    if (binding->dtype) {
        json_write_key(out, "dtype");
        TRY(field_write_dtype(out, &binding->dtype, err));
    }
    json_write_key(out, "shape");
    TRY(field_write_integers(out, &binding->shape, err));
    json_write_object_end(out);
    return STATUS_OK;
}

static enum status write_named_binding(struct text *out, const void *item, struct error *err)
{
    TRY(write_key(out, ((const gpuserve_binding *)item)->key, err));
    return write_binding(out, item, err);
}

enum status field_write_bindings(struct text *out, const void *member, struct error *err)
{
    const gpuserve_bindings *bindings = member;
    for (size_t i = 0; bindings->items && i < bindings->count; i++)
        if (bindings->items[i].key)
            return write_list(out, LIST("{}", write_named_binding, bindings), err);
    return write_list(out, LIST("[]", write_binding, bindings), err);
}

static void write_bound(struct text *out, const int64_t *bound)
{
    if (bound)
        json_write_integer(out, NULL, *bound);
    else
        json_write_string(out, NULL, NULL);
}

static enum status write_slice(struct text *out, const void *item, struct error *err)
{
    (void)err;
    const gpuserve_slice *slice = item;
    json_write_array(out, NULL);
    write_bound(out, slice->start);
    write_bound(out, slice->stop);
    json_write_integer(out, NULL, slice->step ? slice->step : 1);
    json_write_array_end(out);
    return STATUS_OK;
}

enum status field_write_slices(struct text *out, const void *member, struct error *err)
{
    return write_list(out, LIST("[]", write_slice, (const gpuserve_slices *)member), err);
}

static enum status write_window(struct text *out, const void *item, struct error *err)
{
    const gpuserve_window *window = item;
    const gpuserve_slice *slice = &window->slice;
    if (!count_members(&window->start) && !count_members(&window->size))
        return write_slice(out, slice, err);
    if (!count_members(&window->start) || !count_members(&window->size) || slice->start ||
        slice->stop || slice->step)
        return refuse("set both start and size of a window, or else only its slice", err);
    json_write_object(out, NULL);
    json_write_key(out, "start");
    TRY(field_write_operand(out, &window->start, err));
    json_write_key(out, "size");
    TRY(field_write_operand(out, &window->size, err));
    json_write_object_end(out);
    return STATUS_OK;
}

enum status field_write_windows(struct text *out, const void *member, struct error *err)
{
    return write_list(out, LIST("[]", write_window, (const gpuserve_windows *)member), err);
}

static enum status write_parameter(struct text *out, const void *item, struct error *err)
{
    const gpuserve_parameter *parameter = item;
    if (!parameter->name)
        return refuse("a name is NULL, and each parameter needs one", err);
    json_write_object(out, parameter->name);
    if (parameter->dtype) {
        json_write_key(out, "dtype");
        TRY(field_write_dtype(out, &parameter->dtype, err));
    }
    json_write_key(out, "shape");
    TRY(field_write_operands(out, &parameter->shape, err));
    if (count_members(&parameter->fallback)) {
        json_write_key(out, "default");
        TRY(field_write_operand(out, &parameter->fallback, err));
    }
    json_write_object_end(out);
    return STATUS_OK;
}

enum status field_write_parameters(struct text *out, const void *member, struct error *err)
{
    return write_list(out, LIST("{}", write_parameter, (const gpuserve_parameters *)member), err);
}

enum status field_write_ops(struct text *out, const void *member, struct error *err)
{
    const gpuserve_ops *ops = *(const gpuserve_ops *const *)member;
    if (!ops || &ops->draft.json == out)
        return refuse("it needs a gpuserve_ops of its own", err);
    return draft_write_ops(out, ops, err);
}
