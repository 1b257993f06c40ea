/* Host memory for the daemon's own small records. These end the process if memory runs out, so use
 * them only for sizes that a limit bounds; check malloc's result for anything that a client sizes.
 */
#pragma once

#include <stddef.h>

#include "proto/text/text.h"

void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *alloc_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *string) __attribute__((returns_nonnull, malloc));
/* The characters of a text that was built by the same rule: "" if it is empty. */
const char *alloc_checked_text(const struct text *text) __attribute__((returns_nonnull));

/* Makes malloc return large blocks to the system when they are freed. Call it once, at the start.
 */
void alloc_tune(void);

/* Returns the free pages inside all heaps to the system. It can take milliseconds. */
void alloc_trim(void);

#define NEW(type) ((type *)alloc_zeroed(1, sizeof(type)))

/* The struct that holds `pointer` as its `member`. */
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
