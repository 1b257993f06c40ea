/* Recognises WGSL's line breaks, blanks and identifier characters in UTF-8. */
#include "wgsl/syntax/characters.h"

#include "proto/base/utf8.h"

struct code_range {
    uint32_t first, last;
};

/* Unicode's blocks of punctuation, symbols and private use. Taking all else for letters admits
 * every name that WGSL does, in any version of Unicode, and a few that it does not. */
static const struct code_range not_letters[] = {
    {0x0, 0x2f},      {0x3a, 0x40},     {0x5b, 0x5e},     {0x60, 0x60},       {0x7b, 0xa9},
    {0xab, 0xb4},     {0xb6, 0xb6},     {0xb8, 0xb9},     {0xbb, 0xbf},       {0xd7, 0xd7},
    {0xf7, 0xf7},     {0x2000, 0x203e}, {0x2041, 0x2053}, {0x2055, 0x2070},   {0x20a0, 0x20cf},
    {0x2190, 0x2bff}, {0x2e00, 0x3004}, {0x3008, 0x3020}, {0xe000, 0xf8ff},   {0xfeff, 0xfeff},
    {0xff01, 0xff0f}, {0xff1a, 0xff20}, {0xffe0, 0xffff}, {0x1f000, 0x1faff}, {0xf0000, 0x10ffff},
};

size_t wgsl_line_break_size(const char *text)
{
    uint32_t code = utf8_code_point(text);
    if (code == '\r' && text[1] == '\n')
        return 2;
    bool breaks =
        (code >= '\n' && code <= '\r') || code == 0x85 || code == 0x2028 || code == 0x2029;
    return breaks ? utf8_char_size(text) : 0;
}

size_t wgsl_blank_size(const char *text)
{
    uint32_t code = utf8_code_point(text);
    bool blank = code == ' ' || code == '\t' || code == 0x200e || code == 0x200f;
    return blank ? utf8_char_size(text) : wgsl_line_break_size(text);
}

static bool is_in_word(uint32_t code)
{
    for (size_t i = 0; i < COUNT_OF(not_letters) && code >= not_letters[i].first; i++)
        if (code <= not_letters[i].last)
            return false;
    return true;
}

size_t wgsl_word_size(const char *text)
{
    size_t size = 0;
    while (is_in_word(utf8_code_point(text + size)))
        size += utf8_char_size(text + size);
    return size;
}

void wgsl_locate(const char *source, uint32_t at, struct diagnostic *out)
{
    out->line = out->column = 1;
    for (const char *p = source; p < source + at;) {
        size_t line_break = wgsl_line_break_size(p);
        out->line += line_break > 0;
        out->column = line_break ? 1 : out->column + 1;
        p += line_break ? line_break : utf8_char_size(p);
    }
}
