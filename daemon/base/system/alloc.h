/* Allocates the daemon's own small records. These functions abort if memory runs out, so use them
 * only for sizes that a limit bounds. Where a client chooses the size, check malloc's result. */
#pragma once

#include <stddef.h>

#include "proto/text/text.h"

void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *alloc_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *string) __attribute__((returns_nonnull, malloc));
/* Returns a text's characters, or "" if it is empty. Aborts if the text ran out of memory. */
const char *alloc_checked_text(const struct text *text) __attribute__((returns_nonnull));

/* Makes malloc return large freed blocks to the system. Call it once, at startup. */
void alloc_tune(void);

/* Returns the free pages inside all heaps to the system. It can take milliseconds. */
void alloc_trim(void);

#define NEW(type) ((type *)alloc_zeroed(1, sizeof(type)))

/* The struct that holds `pointer` as its `member`. */
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
