/* A growing string. */
#include "proto/text/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/c_locale.h"

enum { FIRST_CAPACITY = 64, USUAL_PRINT_BYTES = 512 };

bool text_grow(struct text *text, size_t size)
{
    text->failed |= size > SIZE_MAX / 2 - text->length;
    if (text->failed)
        return false;
    size_t needed = text->length + size + 1;
    size_t doubled = text->capacity ? text->capacity * 2 : FIRST_CAPACITY;
    size_t capacity = needed > doubled ? needed : doubled;
    char *chars = realloc(text->chars, capacity);
    text->failed = !chars;
    if (chars) {
        text->chars = chars;
        text->capacity = capacity;
    }
    return !text->failed;
}

/* Each of these two gives the new end, or NULL if that would not be before `limit`. */
static char *put_string(char *end, const char *limit, const char *string)
{
    while (*string && end < limit)
        *end++ = *string++;
    return end < limit ? end : NULL;
}

static char *put_count(char *end, const char *limit, uint64_t count)
{
    char digits[sizeof "18446744073709551615"];
    char *first = &digits[sizeof digits - 1];
    *first = '\0';
    do {
        *--first = (char)('0' + count % 10);
        count /= 10;
    } while (count > 0);
    return put_string(end, limit, first);
}

_Static_assert(_Generic((size_t)0, unsigned long : true, default : false), "%zu is read as %lu");

/* Generated code is nearly all names and counts, over which vsnprintf takes several times as long.
 * Gives -1 for any other conversion, or for lack of room. */
static int format_plainly(char *out, size_t size, const char *format, va_list args)
{
    const char *limit = out + size;
    char *end = out;
    for (; *format && end && end < limit; format++) {
        if (*format != '%')
            *end++ = *format;
        else if (*++format == 's')
            end = put_string(end, limit, va_arg(args, const char *));
        else if (*format == 'u')
            end = put_count(end, limit, va_arg(args, unsigned));
        else if ((*format == 'l' || *format == 'z') && *++format == 'u')
            end = put_count(end, limit, va_arg(args, unsigned long));
        else
            return -1;
    }
    if (!end || end == limit)
        return -1;
    *end = '\0';
    return (int)(end - out);
}

int text_format(char *out, size_t size, const char *format, va_list args)
{
    va_list copy;
    va_copy(copy, args);
    int length = format_plainly(out, size, format, copy);
    va_end(copy);
    if (length >= 0)
        return length;

    locale_t previous = c_locale_enter();
    length = vsnprintf(out, size, format, args);
    c_locale_leave(previous);
    return length;
}

void text_print_into(char *out, size_t size, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    (void)text_format(out, size, format, args);
    va_end(args);
}

void text_printf(struct text *text, const char *format, ...)
{
    char usual[USUAL_PRINT_BYTES];
    va_list args;
    va_start(args, format);
    int length = text_format(usual, sizeof usual, format, args);
    va_end(args);

    text->failed |= length < 0;
    char *room = text_extend(text, (size_t)length);
    if (room && (size_t)length < sizeof usual) {
        memcpy(room, usual, (size_t)length);
    } else if (room) {
        va_start(args, format);
        (void)text_format(room, (size_t)length + 1, format, args);
        va_end(args);
    }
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

struct phrase phrase(const char *format, ...)
{
    struct phrase out;
    va_list args;
    va_start(args, format);
    (void)text_format(out.chars, sizeof out.chars, format, args);
    va_end(args);
    return out;
}
