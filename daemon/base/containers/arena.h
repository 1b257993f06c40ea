/* An arena holds many allocations that are freed together. A zeroed arena is empty. As in alloc.h,
 * running out of memory ends the process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proto/base/attributes.h"

struct arena {
    struct arena_chunk *chunks;
    size_t bytes;       /* Allocated from the system so far. */
    size_t usual_bytes; /* The same, but counting an oversize chunk as one of the usual size. */
};

/* The memory is zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *bytes, size_t size)
    __attribute__((returns_nonnull));
char *arena_string(struct arena *arena, const char *string) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* Takes over a block from malloc, which saves copying a large one. */
void arena_adopt(struct arena *arena, void *block, size_t size);
/* Gives an empty arena a first chunk of this size, for when the usual size would be wasted. */
void arena_start_small(struct arena *arena, size_t bytes);
void arena_free(struct arena *arena);

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* A growable array in an arena. A zeroed array is empty. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }

/* Appends a zeroed item and gives its address. Earlier items may move. */
#define ARRAY_PUSH(arena, array)                                                                   \
    ((array)->items = arena_grow(arena, (array)->items, (array)->count, sizeof *(array)->items),   \
     &(array)->items[(array)->count++])

/* For ARRAY_PUSH: returns the items, with room for one more. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));
