/* Writes JSON whose numbers read back as they were. */
#include "proto/element_text.h"
#include "proto/json.h"

void json_append_real(struct text *out, double real)
{
    struct element_text text = element_text(DTYPE_F64, &real);
    if (text.finite)
        text_printf(out, "%s%s", text.chars, strpbrk(text.chars, ".e") ? "" : ".0");
    else
        json_append_string(out, text.chars);
}

static void write_number(struct text *out, const json_t *value, const struct json_number *number)
{
    if (number->dtype != DTYPE_F64)
        text_append(out, element_text(number->dtype, &number->as).chars);
    else if (json_is_integer(value))
        text_append(out, "-0");
    else
        json_append_real(out, number->as.f64);
}

/* NOLINTBEGIN(misc-no-recursion): the depth is bounded by the document's. */
static void write_array(struct text *out, const struct json_document *document, const json_t *array)
{
    text_append(out, "[");
    for (size_t i = 0; i < json_array_size(array); i++) {
        text_append(out, i ? "," : "");
        json_document_write(out, document, json_array_get(array, i));
    }
    text_append(out, "]");
}

static void write_object(struct text *out, const struct json_document *document,
                         const json_t *object)
{
    json_t *fields = (json_t *)object; /* jansson's iterators take no const, but change nothing. */
    text_append(out, "{");
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at)) {
        text_append(out, at == json_object_iter(fields) ? "" : ",");
        json_append_string(out, json_object_iter_key(at));
        text_append(out, ":");
        json_document_write(out, document, json_object_iter_value(at));
    }
    text_append(out, "}");
}

void json_document_write(struct text *out, const struct json_document *document,
                         const json_t *value)
{
    struct json_number number;
    if (json_document_number(document, value, &number))
        write_number(out, value, &number);
    else if (json_is_array(value))
        write_array(out, document, value);
    else if (json_is_object(value))
        write_object(out, document, value);
    else if (json_is_string(value))
        json_append_string(out, json_string_value(value));
    else if (json_is_boolean(value))
        text_append(out, json_is_true(value) ? "true" : "false");
    else
        text_append(out, "null");
}
/* NOLINTEND(misc-no-recursion) */
