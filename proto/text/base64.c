/* Base64, in the standard alphabet of RFC 4648. */
#include "proto/text/base64.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct text *out, const void *bytes, size_t size)
{
    const uint8_t *from = bytes;
    char *to = text_extend(out, (size + 2) / 3 * 4);
    for (size_t done = 0; to && done < size; done += 3) {
        size_t left = size - done;
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < left ? from[done + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            *to++ = (char)(i <= left ? alphabet[group >> (18 - 6 * i) & 63] : '=');
    }
}

static bool is_line_break(char c)
{
    return c == '\n' || c == '\r';
}

static size_t length_without_padding(const char *chars, size_t length)
{
    size_t padding = 0;
    while (length > 0 &&
           (is_line_break(chars[length - 1]) || (chars[length - 1] == '=' && ++padding <= 2)))
        length--;
    return length;
}

enum status base64_decode(struct text *out, const char *chars, size_t length, struct error *err)
{
    uint8_t ranks[256] = {0}; /* One more than each character's value; 0 outside the alphabet. */
    for (uint8_t i = 0; i < 64; i++)
        ranks[(uint8_t)alphabet[i]] = i + 1;

    length = length_without_padding(chars, length);
    uint8_t *to = (uint8_t *)text_extend(out, length / 4 * 3 + 2);
    if (!to)
        return error_set(err, STATUS_OUT_OF_MEMORY, "no memory to decode %s of base64",
                         size_text(length).chars);
    uint32_t bits = 0;
    unsigned bit_count = 0;
    size_t at = 0;
    for (; at < length && (ranks[(uint8_t)chars[at]] || is_line_break(chars[at])); at++) {
        if (is_line_break(chars[at]))
            continue;
        bits = bits << 6 | (ranks[(uint8_t)chars[at]] - 1U);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            *to++ = (uint8_t)(bits >> bit_count);
        }
    }
    *to = '\0';
    out->length = (size_t)((char *)to - out->chars);

    if (at < length)
        return error_set(err, STATUS_BAD_REQUEST,
                         "base64 has byte 0x%02x at offset %zu; use only A-Z, a-z, 0-9, + and /, "
                         "with = at the end",
                         (uint8_t)chars[at], at);
    if (bit_count == 6)
        return error_set(err, STATUS_BAD_REQUEST, "base64 ends within a byte; it was cut short");
    return STATUS_OK;
}
