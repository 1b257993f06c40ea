/* The helpers that each kind of item uses. */
#include "engine/registry/item.h"

#include <string.h>

void *item_create(const struct item *names, size_t size)
{
    struct item *item = cached_create(size);
    item->class = names->class;
    item->namespace = arena_string(&item->cached.arena, names->namespace);
    item->name = arena_string(&item->cached.arena, names->name);
    return item;
}

const char *item_take_string(const char **at, const char *end)
{
    const char *string = *at, *nul = memchr(string, '\0', (size_t)(end - string));
    *at = nul ? nul + 1 : end;
    return nul ? string : NULL;
}

void item_put_string(struct text *out, const char *string)
{
    text_append_bytes(out, string, strlen(string) + 1);
}
