/* A growing string. */
#include "proto/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/c_locale.h"

enum { FIRST_CAPACITY = 64 };

char *text_extend(struct text *text, size_t size)
{
    if (text->failed || size > SIZE_MAX / 2 - text->length) {
        text->failed = true;
        return NULL;
    }
    size_t needed = text->length + size + 1;
    if (needed > text->capacity) {
        size_t doubled = text->capacity ? text->capacity * 2 : FIRST_CAPACITY;
        size_t capacity = needed > doubled ? needed : doubled;
        char *chars = realloc(text->chars, capacity);
        if (!chars) {
            text->failed = true;
            return NULL;
        }
        text->chars = chars;
        text->capacity = capacity;
    }
    char *room = text->chars + text->length;
    text->length += size;
    room[size] = '\0';
    return room;
}

void text_append(struct text *text, const char *string)
{
    text_append_bytes(text, string, strlen(string));
}

void text_append_bytes(struct text *text, const void *bytes, size_t size)
{
    char *room = text_extend(text, size);
    if (room && size > 0)
        memcpy(room, bytes, size);
}

void text_printf(struct text *text, const char *format, ...)
{
    locale_t previous = c_locale_enter();
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);

    text->failed |= length < 0;
    char *room = text_extend(text, (size_t)length);
    if (room) {
        va_start(args, format);
        (void)vsnprintf(room, (size_t)length + 1, format, args);
        va_end(args);
    }
    c_locale_leave(previous);
}

void text_free(struct text *text)
{
    free(text->chars);
    *text = (struct text){0};
}

struct size_text size_text(uint64_t bytes)
{
    static const char units[][4] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    double amount = (double)bytes;
    for (; amount >= 1023.95; unit++) /* From there it would round to 1024. */
        amount /= 1024;

    uint16_t tenths = (uint16_t)(amount * 10 + 0.5);
    struct size_text out;
    if (tenths % 10 == 0)
        (void)snprintf(out.chars, sizeof out.chars, "%d %.3s", tenths / 10, units[unit]);
    else
        (void)snprintf(out.chars, sizeof out.chars, "%d.%d %.3s", tenths / 10, tenths % 10,
                       units[unit]);
    return out;
}
