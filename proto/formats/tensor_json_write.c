/* Writes tensors as JSON. */
#include "proto/formats/tensor_json.h"

#include "proto/json/writer.h"
#include "proto/tensor/element_text.h"
#include "proto/text/base64.h"

uint64_t tensor_json_count(const struct shape *shape, enum tensor_encoding encoding)
{
    if (encoding == TENSOR_ENCODING_BASE64)
        return shape_count(shape);
    uint64_t count = 1;
    for (unsigned axis = 0; axis < shape->rank && shape->dims[axis] > 0; axis++)
        count *= shape->dims[axis];
    return count;
}

struct writer {
    struct text *out;
    const struct array_type *type;
    const char *next;
};

static void write_element(struct writer *writer)
{
    struct element_text text = element_text(writer->type->dtype, writer->next);
    writer->next += dtype_size(writer->type->dtype);
    if (text.finite)
        text_append_bytes(writer->out, text.chars, text.length);
    else
        json_write_string(writer->out, NULL, text.chars);
}

static void write_axis(struct writer *writer, unsigned axis)
{
    if (axis == writer->type->shape.rank) {
        write_element(writer);
        return;
    }
    text_append(writer->out, "[");
    for (uint64_t i = 0; i < writer->type->shape.dims[axis] && !writer->out->failed; i++) {
        if (i > 0)
            text_append(writer->out, ",");
        write_axis(writer, axis + 1);
    }
    text_append(writer->out, "]");
}

void tensor_json_write_data(struct text *out, const struct tensor *tensor)
{
    write_axis(&(struct writer){.out = out, .type = &tensor->type, .next = tensor->data}, 0);
}

void tensor_json_write(struct text *out, const struct tensor *tensor, enum tensor_encoding encoding)
{
    json_write_object(out, NULL);
    json_write_string(out, "dtype", dtype_name(tensor->type.dtype));
    json_write_shape(out, "shape", &tensor->type.shape);
    if (encoding == TENSOR_ENCODING_BASE64) {
        json_write_key(out, "base64");
        text_append(out, "\"");
        base64_encode(out, tensor->data, array_bytes(&tensor->type));
        text_append(out, "\"");
    } else {
        json_write_key(out, "data");
        tensor_json_write_data(out, tensor);
    }
    json_write_object_end(out);
}
