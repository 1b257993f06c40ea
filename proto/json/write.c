/* Writes JSON whose numbers read back as they were. */
#include "proto/json/json.h"
#include "proto/tensor/element_text.h"

void json_append_real(struct text *out, double real)
{
    struct element_text text = element_text(DTYPE_F64, &real);
    if (text.finite)
        text_printf(out, "%s%s", text.chars, strpbrk(text.chars, ".e") ? "" : ".0");
    else
        json_append_string(out, text.chars);
}

void json_document_write(struct text *out, const struct json_document *document,
                         const json_t *value)
{
    struct json_span span = json_document_span(document, value);
    text_append_bytes(out, span.start, json_span_size(&span));
}
