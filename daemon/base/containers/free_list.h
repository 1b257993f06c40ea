/* The free parts of a range of offsets. A zeroed one has none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers/tree.h"

struct spans {
    struct tree by_start, by_size; /* The same spans, no two of which touch. */
};

/* Takes `size` from the start of the smallest span that has it. Size is not 0 in either call. */
bool spans_take(struct spans *spans, uint64_t size, uint64_t *offset);
/* Adds a range, no part of which is free already. */
void spans_give(struct spans *spans, uint64_t offset, uint64_t size);
void spans_free(struct spans *spans);
