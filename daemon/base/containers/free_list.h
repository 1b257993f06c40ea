/* The free parts of a range of offsets. A zeroed one has none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers/tree.h"

struct free_list {
    struct tree by_start, by_size; /* The same spans, no two of which touch. */
};

/* Takes `size` from the start of the smallest span that has it. Size is not 0 in either call. */
bool free_list_take(struct free_list *list, uint64_t size, uint64_t *offset);
/* Adds a range, no part of which is free already. */
void free_list_give(struct free_list *list, uint64_t offset, uint64_t size);
void free_list_free(struct free_list *list);
