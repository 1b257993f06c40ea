/* Writes elements as CSV. */
#include "api/formats/csv/csv.h"

#include "proto/tensor/element_text.h"

void csv_write(struct csv_writer *writer, struct text *out, const void *elements, size_t count)
{
    enum dtype dtype = writer->dtype == DTYPE_BOOL ? DTYPE_U8 : writer->dtype;
    for (size_t i = 0; i < count; i++) {
        struct element_text cell =
            element_text(dtype, (const char *)elements + i * dtype_size(dtype));
        if (++writer->column == writer->columns)
            writer->column = 0;
        cell.chars[cell.length] = (char)(writer->column ? writer->delimiter : '\n');
        text_append_bytes(out, cell.chars, cell.length + 1);
    }
}
