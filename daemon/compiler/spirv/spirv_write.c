/* Lays instructions out as words. */
#include "compiler/spirv/spirv_write.h"

#include "base/system/alloc.h"

void spirv_put(struct text *to, SpvOp op, uint32_t type, uint32_t result, const void *operands,
               size_t count)
{
    uint32_t head[3];
    size_t used = 1;
    if (type)
        head[used++] = type;
    if (result)
        head[used++] = result;
    head[0] = (uint32_t)(used + count) << SpvWordCountShift | op;
    text_append_bytes(to, head, used * sizeof *head);
    if (count > 0)
        text_append_bytes(to, operands, count * sizeof(uint32_t));
}

struct blob spirv_join(const struct spirv *old, uint32_t bound, struct text *sections, size_t count)
{
    struct text all = {0};
    text_append_bytes(&all, old->header, SPIRV_HEADER_WORDS * sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        text_append_bytes(&all, alloc_checked_text(&sections[i]), sections[i].length);
        text_free(&sections[i]);
    }
    size_t size = all.length;
    uint32_t *words = arena_copy(old->arena, alloc_checked_text(&all), size);
    words[SPIRV_BOUND_WORD] = bound;
    text_free(&all);
    return (struct blob){words, size};
}
