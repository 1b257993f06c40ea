/* Telling UTF-8 from other bytes. */
#pragma once

#include <stddef.h>

/* The bytes in the character that starts a NUL-terminated string, or 0 if they are not UTF-8. */
size_t utf8_char_size(const char *string);

/* Replaces each byte that is not part of a character with '?'. */
void utf8_repair(char *string);
