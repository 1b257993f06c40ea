/* The free parts of a range of offsets. A zeroed one has none. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct spans {
    struct span *items; /* In order, and never touching. */
    size_t count;
    size_t capacity;
};

/* Takes `size` from the start of the smallest span that has it. Size is not 0 in either call. */
bool spans_take(struct spans *spans, uint64_t size, uint64_t *offset);
/* Adds a range, no part of which is free already. */
void spans_give(struct spans *spans, uint64_t offset, uint64_t size);
void spans_free(struct spans *spans);
