/* A best-fit allocator of offsets within a range. A zeroed list has no free space. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers/tree.h"

struct free_list {
    struct tree by_start, by_size; /* Both hold the same spans, no two of which are adjacent. */
};

/* Allocates from the start of the smallest span that is large enough. `size` must not be 0. */
bool free_list_take(struct free_list *list, uint64_t size, uint64_t *offset);
/* Frees a range, which must not be empty or overlap a free span. */
void free_list_give(struct free_list *list, uint64_t offset, uint64_t size);
void free_list_free(struct free_list *list);
