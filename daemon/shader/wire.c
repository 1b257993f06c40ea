/* A number is 8 bytes in the host's order. Bytes and strings come after their length. */
#include "shader/wire.h"

#include <string.h>

#include "proto/base/utf8.h"

void wire_put(struct text *out, uint64_t number)
{
    text_append_bytes(out, &number, sizeof number);
}

void wire_put_bytes(struct text *out, const void *bytes, size_t size)
{
    wire_put(out, size);
    if (size > 0)
        text_append_bytes(out, bytes, size);
}

void wire_put_string(struct text *out, const char *string)
{
    wire_put_bytes(out, string, strlen(string));
}

void wire_expect(struct wire *in, bool condition)
{
    if (!condition)
        in->failed = true;
}

static void take(struct wire *in, void *to, size_t size)
{
    wire_expect(in, size <= in->left);
    if (in->failed)
        return;
    memcpy(to, in->next, size);
    in->next += size;
    in->left -= size;
}

uint64_t wire_get(struct wire *in, uint64_t most)
{
    uint64_t number = 0;
    take(in, &number, sizeof number);
    wire_expect(in, number <= most);
    return in->failed ? 0 : number;
}

uint32_t wire_get_u32(struct wire *in)
{
    return (uint32_t)wire_get(in, UINT32_MAX);
}

size_t wire_get_count(struct wire *in)
{
    return wire_get(in, in->left / sizeof(uint64_t));
}

/* A NUL follows the copy. */
struct blob wire_get_bytes(struct wire *in)
{
    size_t size = wire_get(in, in->left);
    void *bytes = arena_alloc(in->arena, size + 1, 1);
    take(in, bytes, size);
    return (struct blob){bytes, in->failed ? 0 : size};
}

const char *wire_get_string(struct wire *in)
{
    char *string = wire_get_bytes(in).bytes;
    utf8_repair(string);
    return string;
}
