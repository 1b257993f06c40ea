/* Decodes UTF-8 by asking iconv for one character at a time. The C library needs no module or
 * locale for this. */
#include "proto/base/utf8.h"

#include <pthread.h>
#include <string.h>

#include "proto/base/libc_iconv.h"

enum { MAX_CHAR_SIZE = 4, REPLACEMENT_CHARACTER = 0xFFFD, LAST_CODE_POINT = 0x10FFFF };

struct character {
    size_t size;
    uint32_t code;
};

/* Opening a converter costs many times more than using it, so all threads share one. */
static void convert(char **from, size_t *left, char **to, size_t *room)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static iconv_t converter;
    pthread_mutex_lock(&lock);
    if (!converter)
        converter = libc_iconv_open("WCHAR_T", "UTF-8");
    if (converter)
        (void)iconv(converter, from, left, to, room);
    pthread_mutex_unlock(&lock);
}

static struct character first_character(const char *string)
{
    if ((unsigned char)*string < 0x80)
        return (struct character){1, (unsigned char)*string};

    wchar_t code = 0;
    char *from = (char *)string, *to = (char *)&code;
    size_t left = strnlen(string, MAX_CHAR_SIZE), room = sizeof code;
    convert(&from, &left, &to, &room); /* It stops once `code` is filled. */
    if (room > 0 || code > LAST_CODE_POINT)
        return (struct character){0, REPLACEMENT_CHARACTER};
    return (struct character){(size_t)(from - string), (uint32_t)code};
}

size_t utf8_char_size(const char *string)
{
    return first_character(string).size;
}

uint32_t utf8_code_point(const char *string)
{
    return first_character(string).code;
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
