/* Writes JSON straight into a text. */
#include "proto/json/writer.h"

#include <inttypes.h>

#include "proto/base/utf8.h"
#include "proto/tensor/element_text.h"

/* How many bytes at the start of the string can stand between quotes as they are. */
static size_t plain_length(const char *string)
{
    const char *at = string;
    for (size_t size = 1; size > 0; at += size) {
        while (*at > '"' && *at != '\\' && (unsigned char)*at < 0x80) /* The usual case. */
            at++;
        bool special = (unsigned char)*at < ' ' || *at == '"' || *at == '\\';
        size = special ? 0 : utf8_char_size(at);
    }
    return (size_t)(at - string);
}

static void append_escaped(struct text *out, unsigned char byte)
{
    if (byte == '"' || byte == '\\')
        text_printf(out, "\\%c", byte);
    else if (byte == '\n')
        text_append(out, "\\n");
    else if (byte < ' ')
        text_printf(out, "\\u%04x", byte);
    else
        text_append(out, "?");
}

static void append_quoted(struct text *out, const char *string)
{
    text_append(out, "\"");
    while (*string) {
        size_t length = plain_length(string);
        text_append_bytes(out, string, length);
        string += length;
        if (*string)
            append_escaped(out, (unsigned char)*string++);
    }
    text_append(out, "\"");
}

/* Whether the text ends in a complete value, as opposed to punctuation or a prefix such as the
 * "data: " of a server-sent event. */
static bool ends_in_value(const struct text *out)
{
    if (out->length == 0)
        return false;
    char last = out->chars[out->length - 1];
    return last != '{' && last != '[' && last != ':' && last != ',' && last != ' ';
}

void json_write_key(struct text *out, const char *key)
{
    if (ends_in_value(out))
        text_append(out, ",");
    if (key) {
        append_quoted(out, key);
        text_append(out, ":");
    }
}

void json_write_raw(struct text *out, const char *key, const char *json, size_t size)
{
    json_write_key(out, key);
    text_append_bytes(out, json, size);
}

static void write_literal(struct text *out, const char *key, const char *literal)
{
    json_write_raw(out, key, literal, strlen(literal));
}

void json_write_object(struct text *out, const char *key)
{
    write_literal(out, key, "{");
}

void json_write_object_end(struct text *out)
{
    text_append(out, "}");
}

void json_write_array(struct text *out, const char *key)
{
    write_literal(out, key, "[");
}

void json_write_array_end(struct text *out)
{
    text_append(out, "]");
}

void json_write_string(struct text *out, const char *key, const char *value)
{
    json_write_key(out, key);
    if (value)
        append_quoted(out, value);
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

void json_write_count(struct text *out, const char *key, uint64_t value)
{
    json_write_key(out, key);
    append_decimal(out, value, 0);
}

void json_write_integer(struct text *out, const char *key, int64_t value)
{
    json_write_key(out, key);
    text_printf(out, "%" PRId64, value);
}

void json_write_millionths(struct text *out, const char *key, uint64_t millionths)
{
    json_write_key(out, key);
    append_decimal(out, millionths, 6);
}

void json_write_real(struct text *out, const char *key, double value)
{
    json_write_key(out, key);
    text_printf(out, "%.9g", value);
}

void json_write_exact(struct text *out, const char *key, double value)
{
    struct element_text text = element_text(DTYPE_F64, &value);
    if (!text.finite) {
        json_write_string(out, key, text.chars);
        return;
    }
    write_literal(out, key, text.chars);
    text_append(out, strpbrk(text.chars, ".e") ? "" : ".0");
}

void json_write_bool(struct text *out, const char *key, bool value)
{
    write_literal(out, key, value ? "true" : "false");
}

void json_write_shape(struct text *out, const char *key, const struct shape *shape)
{
    write_literal(out, key, shape_text(shape).chars);
}

void json_write_strings(struct text *out, const char *key, const char *const *values, size_t count)
{
    json_write_array(out, key);
    for (size_t i = 0; i < count; i++)
        json_write_string(out, NULL, values[i]);
    json_write_array_end(out);
}

static int append_piece(const char *piece, size_t size, void *out)
{
    text_append_bytes(out, piece, size);
    return 0;
}

void json_write_tree(struct text *out, const char *key, const json_t *tree)
{
    json_write_key(out, key);
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    if (json_dump_callback(tree, append_piece, out, flags) != 0)
        out->failed = true;
}
