/* Steps through the characters of a NUL-terminated string that should be UTF-8. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The bytes in the string's first character, or 0 if they are not UTF-8. */
size_t utf8_char_size(const char *string);

/* That character's code point, or U+FFFD. */
uint32_t utf8_code_point(const char *string);

/* Replaces each byte that is not part of a character with '?'. */
void utf8_repair(char *string);
