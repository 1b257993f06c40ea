/* Writes, fetches and checks guard bytes. */
#include "engine/memory/guard.h"

struct command guard_poison(const struct block *block)
{
    return command_fill(block->extent, UINT32_MAX);
}

void guard_read(struct extent contents, struct extent host,
                struct command commands[GUARD_READ_COMMANDS])
{
    struct extent before = {contents.slab, contents.offset - GUARD_BYTES, GUARD_BYTES};
    struct extent after = extent_part(contents, contents.size, GUARD_BYTES);
    commands[0] = command_copy(extent_part(host, 0, GUARD_BYTES), before);
    commands[1] = command_copy(extent_part(host, GUARD_BYTES, GUARD_BYTES), after);
}

enum status guard_check(struct extent host, const char *what, struct error *err)
{
    const unsigned char *bytes = (const unsigned char *)extent_mapped(host);
    for (int i = 0; i < 2 * GUARD_BYTES; i++) {
        if (bytes[i] == UINT8_MAX)
            continue;
        bool before = i < GUARD_BYTES;
        return error_set(err, STATUS_INTERNAL,
                         "a kernel wrote to byte %d %s of %s, which is a bug in gpuserve",
                         before ? GUARD_BYTES - i : i - GUARD_BYTES + 1,
                         before ? "before the start" : "past the end", what);
    }
    return STATUS_OK;
}
