/* Writes JSON straight into a text. */
#include "proto/json/writer.h"

#include <inttypes.h>

#include "proto/json/json.h"

void write_key(struct text *out, const char *key)
{
    const char *last = out->length ? &out->chars[out->length - 1] : NULL;
    if (last && *last != '{' && *last != '[')
        text_append(out, ",");
    if (key) {
        json_append_string(out, key);
        text_append(out, ":");
    }
}

static void write_literal(struct text *out, const char *key, const char *literal)
{
    write_key(out, key);
    text_append(out, literal);
}

void write_object(struct text *out, const char *key)
{
    write_literal(out, key, "{");
}

void write_object_end(struct text *out)
{
    text_append(out, "}");
}

void write_array(struct text *out, const char *key)
{
    write_literal(out, key, "[");
}

void write_array_end(struct text *out)
{
    text_append(out, "]");
}

void write_string(struct text *out, const char *key, const char *value)
{
    write_key(out, key);
    if (value)
        json_append_string(out, value);
    else
        text_append(out, "null");
}

/* A batch's reply has tens of thousands of numbers, for which printf is too slow. */
static void append_decimal(struct text *out, uint64_t value, unsigned places)
{
    for (; places > 0 && value % 10 == 0; places--)
        value /= 10;
    char digits[24];
    char *first = digits + sizeof digits;
    for (unsigned written = 0; value > 0 || written <= places; written++, value /= 10) {
        if (places > 0 && written == places)
            *--first = '.';
        *--first = (char)('0' + value % 10);
    }
    text_append_bytes(out, first, (size_t)(digits + sizeof digits - first));
}

void write_count(struct text *out, const char *key, uint64_t value)
{
    write_key(out, key);
    append_decimal(out, value, 0);
}

void write_integer(struct text *out, const char *key, int64_t value)
{
    write_key(out, key);
    text_printf(out, "%" PRId64, value);
}

void write_millionths(struct text *out, const char *key, uint64_t millionths)
{
    write_key(out, key);
    append_decimal(out, millionths, 6);
}

void write_real(struct text *out, const char *key, double value)
{
    write_key(out, key);
    text_printf(out, "%.9g", value);
}

void write_bool(struct text *out, const char *key, bool value)
{
    write_literal(out, key, value ? "true" : "false");
}

void write_shape(struct text *out, const char *key, const struct shape *shape)
{
    write_literal(out, key, shape_text(shape).chars);
}

void write_strings(struct text *out, const char *key, const char *const *values, size_t count)
{
    write_array(out, key);
    for (size_t i = 0; i < count; i++)
        write_string(out, NULL, values[i]);
    write_array_end(out);
}
