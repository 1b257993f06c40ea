/* A growing string. A zeroed one is empty. Appends return no error: check `failed` at the end. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "proto/base/attributes.h"

struct text {
    char *chars; /* NUL-terminated; NULL until something is appended. */
    size_t length;
    size_t capacity;
    bool failed; /* Memory ran out, and the contents are incomplete. */
};

/* Formats as in the "C" locale, whatever the program's is. */
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* Works as vsnprintf does in the "C" locale. */
int text_format(char *out, size_t size, const char *format, va_list args) PRINTF_LIKE(3, 0);

/* Works as snprintf does in the "C" locale, but is quicker for names and counts. */
void text_print_into(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* For text_extend: makes room for `size` more bytes, or sets `failed`. */
bool text_grow(struct text *text, size_t size);

/* Appends `size` bytes for the caller to fill in and returns them, or NULL once `failed` is set.
 * This and the next two are inline, since a reply is mostly pieces of a byte or two. */
static inline char *text_extend(struct text *text, size_t size)
{
    if ((text->failed || size >= text->capacity - text->length) && !text_grow(text, size))
        return NULL;
    char *room = text->chars + text->length;
    text->length += size;
    room[size] = '\0';
    return room;
}

static inline void text_append_bytes(struct text *text, const void *bytes, size_t size)
{
    char *room = text_extend(text, size);
    if (room && size > 0)
        memcpy(room, bytes, size);
}

static inline void text_append(struct text *text, const char *string)
{
    text_append_bytes(text, string, strlen(string));
}

void text_free(struct text *text);

/* "1.5 GiB". Returned by value, for use as size_text(bytes).chars among a call's arguments. */
struct size_text {
    char chars[16];
};
struct size_text size_text(uint64_t bytes);

/* A short formatted string that is also returned by value. A longer one is cut off. */
struct phrase {
    char chars[128];
};
struct phrase phrase(const char *format, ...) PRINTF_LIKE(1, 2);
