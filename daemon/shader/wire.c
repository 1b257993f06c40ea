/* A number is 8 bytes in the host's order. Bytes and strings come after their length. */
#include "shader/wire.h"

#include <string.h>

#include "proto/base/utf8.h"

void wire_expect(struct wire *wire, bool condition)
{
    wire->failed |= !wire->out && !condition;
}

static void transfer(struct wire *wire, void *bytes, size_t size)
{
    wire_expect(wire, size <= wire->left);
    if (wire->out) {
        text_append_bytes(wire->out, bytes, size);
    } else if (!wire->failed) {
        memcpy(bytes, wire->next, size);
        wire->next += size;
        wire->left -= size;
    }
}

uint64_t wire_number(struct wire *wire, uint64_t value, uint64_t most)
{
    transfer(wire, &value, sizeof value);
    wire_expect(wire, value <= most);
    return wire->failed ? 0 : value;
}

uint32_t wire_u32(struct wire *wire, uint32_t value)
{
    return (uint32_t)wire_number(wire, value, UINT32_MAX);
}

size_t wire_count(struct wire *wire, size_t count)
{
    return wire_number(wire, count, wire->left / sizeof(uint64_t));
}

/* A NUL follows the bytes that are read. */
struct blob wire_bytes(struct wire *wire, struct blob value)
{
    size_t size = wire_number(wire, value.size, wire->left);
    void *bytes = wire->out ? value.bytes : arena_alloc(wire->arena, size + 1, 1);
    transfer(wire, bytes, size);
    return (struct blob){bytes, wire->failed ? 0 : size};
}

const char *wire_string(struct wire *wire, const char *value)
{
    char *string =
        wire_bytes(wire, (struct blob){(char *)value, wire->out ? strlen(value) : 0}).bytes;
    if (!wire->out)
        utf8_repair(string);
    return string;
}

void *wire_items(struct wire *wire, const void *items, size_t count, size_t size)
{
    return wire->out ? arena_copy(wire->arena, items, count * size)
                     : arena_alloc(wire->arena, count, size);
}
