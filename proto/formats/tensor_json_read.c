/* Reads tensors from JSON. */
#include "proto/formats/tensor_json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "proto/formats/tensor_nested.h"
#include "proto/tensor/element_text.h"
#include "proto/text/base64.h"

static const char *const fields[] = {"dtype", "shape", "data", "base64"};

static enum status read_extent(const json_t *value, struct shape *shape, struct error *err)
{
    if (json_is_integer(value) && json_integer_value(value) >= 0)
        return shape_append(shape, (uint64_t)json_integer_value(value), err);
    double number = json_number_value(value);
    if (json_is_real(value) && number >= 0 && number < 0x1p64 && number == trunc(number))
        return shape_append(shape, (uint64_t)number, err); /* Some languages write 2 as 2.0. */
    struct element_text text = element_text(DTYPE_F64, &number);
    return error_set(err, STATUS_BAD_REQUEST,
                     "shape holds %s; write each extent as a whole number from 0 to 2^59",
                     json_is_number(value) ? text.chars : json_type_text(value));
}

enum status tensor_json_read_shape(const json_t *value, struct shape *out, struct error *err)
{
    if (!json_is_array(value))
        return error_set(err, STATUS_BAD_REQUEST, "shape must be an array such as [2,3], not %s",
                         json_type_text(value));
    struct shape shape = {0};
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (read_extent(json_array_get(value, i), &shape, err) != STATUS_OK)
            return error_within(err, "/%zu", i);
    }
    TRY(shape_check(&shape, err));
    *out = shape;
    return STATUS_OK;
}

static enum status visit_extent(const struct json_document *item, size_t index, void *shape,
                                struct error *err)
{
    (void)index;
    return read_extent(item->root, shape, err);
}

/* Reads a shape whose array may not be in the tree (enum json_deferral). *out starts zeroed. */
static enum status read_shape(const struct json_document *document, const json_t *value,
                              struct shape *out, struct error *err)
{
    if (!json_is_array(value))
        return tensor_json_read_shape(value, out, err);
    TRY(json_document_visit_items(document, value, visit_extent, out, err));
    return shape_check(out, err);
}

static enum status read_dtype(const json_t *value, enum dtype *out, struct error *err)
{
    if (!json_is_string(value))
        return error_set(err, STATUS_BAD_REQUEST, "dtype must be a string such as \"f32\", not %s",
                         json_type_text(value));
    return dtype_parse(json_string_value(value), out, err);
}

/* Data is flat, or nested by the shape as far as can be: an extent of 0 hides the axes after it. */
static bool nesting_suits(const struct shape *nesting, struct shape shape)
{
    if (nesting->rank <= 1)
        return shape_count(nesting) == shape_count(&shape);
    if (shape_count(nesting) == 0 && nesting->rank < shape.rank)
        shape.rank = nesting->rank;
    return shape_equal(nesting, &shape);
}

static enum status read_data(const struct json_document *document, const json_t *value,
                             bool has_shape, struct tensor *tensor, uint64_t *null_count,
                             struct error *err)
{
    struct json_span text = json_document_span(document, value);
    struct shape shape = tensor->type.shape;
    TRY(tensor_nested_read(&text, tensor->type.dtype, tensor, null_count, err));
    if (!has_shape)
        return STATUS_OK;
    if (nesting_suits(&tensor->type.shape, shape)) {
        tensor->type.shape = shape;
        return STATUS_OK;
    }
    free(tensor->data);
    return error_set(
        err, STATUS_SHAPE_MISMATCH,
        "data is %s but shape is %s; nest data by the shape, or give its %" PRIu64 " elements flat",
        shape_text(&tensor->type.shape).chars, shape_text(&shape).chars, shape_count(&shape));
}

static enum status decode_elements(const json_t *value, bool has_shape, struct array_type *type,
                                   struct text *bytes, struct error *err)
{
    if (!json_is_string(value))
        return error_set(err, STATUS_BAD_REQUEST, "base64 must be a string, not %s",
                         json_type_text(value));
    TRY(base64_decode(bytes, json_string_value(value), json_string_length(value), err));
    if (!has_shape)
        type->shape = (struct shape){1, {bytes->length / dtype_size(type->dtype)}};
    if (bytes->length != array_bytes(type))
        return error_set(err, STATUS_SHAPE_MISMATCH,
                         "base64 holds %zu bytes, but %s %s takes %" PRIu64
                         "; check dtype and shape",
                         bytes->length, dtype_name(type->dtype), shape_text(&type->shape).chars,
                         array_bytes(type));
    for (size_t i = 0; type->dtype == DTYPE_BOOL && i < bytes->length; i++)
        bytes->chars[i] = (char)(bytes->chars[i] != 0);
    return STATUS_OK;
}

static enum status read_base64(const json_t *value, bool has_shape, struct tensor *tensor,
                               struct error *err)
{
    struct text bytes = {0};
    enum status status = decode_elements(value, has_shape, &tensor->type, &bytes, err);
    if (status != STATUS_OK)
        text_free(&bytes);
    tensor->data = bytes.chars;
    return status;
}

/* On entry, the tensor's dtype is the one to use if "data" comes with no "dtype". */
static enum status read_object(const struct json_document *document, const json_t *object,
                               struct tensor *tensor, uint64_t *null_count, struct error *err)
{
    TRY(json_keys_check(object, fields, COUNT_OF(fields), err));
    const json_t *dtype = json_object_get(object, "dtype");
    const json_t *shape = json_object_get(object, "shape");
    const json_t *data = json_object_get(object, "data");
    const json_t *base64 = json_object_get(object, "base64");

    if (base64)
        tensor->type.dtype = DTYPE_F32;
    if (dtype && read_dtype(dtype, &tensor->type.dtype, err) != STATUS_OK)
        return error_within(err, "/dtype");
    if (shape && read_shape(document, shape, &tensor->type.shape, err) != STATUS_OK)
        return error_within(err, "/shape");
    if (!data == !base64)
        return error_set(err, STATUS_BAD_REQUEST,
                         "a tensor object needs either \"data\" or \"base64\", but this has %s",
                         data ? "both" : "neither");
    if (data && read_data(document, data, shape != NULL, tensor, null_count, err) != STATUS_OK)
        return error_within(err, "/data");
    if (base64 && read_base64(base64, shape != NULL, tensor, err) != STATUS_OK)
        return error_within(err, "/base64");
    return STATUS_OK;
}

bool tensor_json_is_foreign(const struct json_document *document, const json_t *value)
{
    struct error ignored;
    if (json_is_object(value) &&
        json_keys_check(value, fields, COUNT_OF(fields), &ignored) != STATUS_OK)
        return true;
    const json_t *data = json_is_object(value) ? json_object_get(value, "data") : value;
    return data && json_document_span(document, data).kinds & 1U << JSON_TOKEN_OBJECT;
}

static enum status find_bare(const struct json_document *document, const json_t *value,
                             struct json_span *out, struct error *err)
{
    if (json_is_null(value))
        return error_set(err, STATUS_BAD_REQUEST,
                         "expected a number, a boolean or an array of them, not null");
    *out = json_document_span(document, value);
    return STATUS_OK;
}

enum status tensor_json_read_as(const struct json_document *document, const json_t *value,
                                enum dtype dtype, struct tensor *out, uint64_t *null_count,
                                struct error *err)
{
    *null_count = 0;
    if (json_is_object(value)) {
        struct tensor tensor = {.type.dtype = dtype};
        TRY(read_object(document, value, &tensor, null_count, err));
        *out = tensor;
        return STATUS_OK;
    }
    struct json_span text;
    TRY(find_bare(document, value, &text, err));
    if (dtype == DTYPE_NONE && tensor_nested_is_bool(&text))
        dtype = DTYPE_BOOL;
    return tensor_nested_read(&text, dtype, out, null_count, err);
}

enum status tensor_json_read(const struct json_document *document, const json_t *value,
                             struct tensor *out, bool *bare, struct error *err)
{
    if (bare)
        *bare = !json_is_object(value);
    uint64_t null_count = 0;
    if (json_is_object(value))
        return tensor_json_read_as(document, value, DTYPE_NONE, out, &null_count, err);
    struct json_span text;
    TRY(find_bare(document, value, &text, err));
    return tensor_nested_hold(&text, out, err);
}
