/* Telling UTF-8 from other bytes. */
#include "proto/utf8.h"

#include <stdbool.h>
#include <stdint.h>

size_t utf8_char_size(const char *string)
{
    static const uint32_t least_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t size = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least_code[size] || code > 0x10ffff || surrogate ? 0 : size;
}

void utf8_repair(char *string)
{
    while (*string) {
        size_t size = utf8_char_size(string);
        if (size == 0)
            *string = '?';
        else
            string += size;
    }
}
