/* Writes tensors as JSON. */
#include "proto/formats/tensor_json.h"

#include "proto/json/writer.h"
#include "proto/tensor/element_text.h"
#include "proto/text/base64.h"

uint64_t tensor_json_count(const struct shape *shape)
{
    uint64_t count = 1;
    for (unsigned axis = 0; axis < shape->rank && shape->dims[axis] > 0; axis++)
        count *= shape->dims[axis];
    return count;
}

struct element_cursor {
    struct text *out;
    const struct array_type *type;
    const char *next;
};

static void write_element(struct element_cursor *cursor)
{
    struct element_text text = element_text(cursor->type->dtype, cursor->next);
    cursor->next += dtype_size(cursor->type->dtype);
    if (text.finite)
        text_append_bytes(cursor->out, text.chars, text.length);
    else
        json_write_string(cursor->out, NULL, text.chars);
}

static void write_axis(struct element_cursor *cursor, unsigned axis)
{
    if (axis == cursor->type->shape.rank) {
        write_element(cursor);
        return;
    }
    text_append(cursor->out, "[");
    for (uint64_t i = 0; i < cursor->type->shape.dims[axis] && !cursor->out->failed; i++) {
        if (i > 0)
            text_append(cursor->out, ",");
        write_axis(cursor, axis + 1);
    }
    text_append(cursor->out, "]");
}

void tensor_json_write_data(struct text *out, const struct tensor *tensor)
{
    write_axis(&(struct element_cursor){.out = out, .type = &tensor->type, .next = tensor->data},
               0);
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
