/* Best-fit allocation over a sorted array of free spans. */
#include "base/spans.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct span {
    uint64_t start;
    uint64_t end;
};

static void remove_at(struct spans *spans, size_t index)
{
    spans->count--;
    memmove(&spans->items[index], &spans->items[index + 1],
            (spans->count - index) * sizeof *spans->items);
}

static void insert_at(struct spans *spans, size_t index, struct span span)
{
    if (spans->count == spans->capacity) {
        spans->capacity = 2 * spans->capacity + 8;
        spans->items = alloc_resize(spans->items, spans->capacity, sizeof *spans->items);
    }
    memmove(&spans->items[index + 1], &spans->items[index],
            (spans->count - index) * sizeof *spans->items);
    spans->items[index] = span;
    spans->count++;
}

bool spans_take(struct spans *spans, uint64_t size, uint64_t *offset)
{
    assert(size > 0);
    size_t best = SIZE_MAX;
    uint64_t best_size = UINT64_MAX;
    for (size_t i = 0; i < spans->count && best_size != size; i++) {
        uint64_t have = spans->items[i].end - spans->items[i].start;
        if (have >= size && have < best_size) {
            best = i;
            best_size = have;
        }
    }
    if (best == SIZE_MAX)
        return false;

    *offset = spans->items[best].start;
    spans->items[best].start += size;
    if (best_size == size)
        remove_at(spans, best);
    return true;
}

/* The index of the first span that starts after `offset`. */
static size_t first_after(const struct spans *spans, uint64_t offset)
{
    size_t low = 0;
    size_t high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].start > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void spans_give(struct spans *spans, uint64_t offset, uint64_t size)
{
    assert(size > 0);
    struct span span = {offset, offset + size};
    size_t next = first_after(spans, offset);
    assert(next == 0 || spans->items[next - 1].end <= span.start);
    assert(next == spans->count || span.end <= spans->items[next].start);

    bool joins_previous = next > 0 && spans->items[next - 1].end == span.start;
    bool joins_next = next < spans->count && spans->items[next].start == span.end;
    if (joins_previous && joins_next) {
        spans->items[next - 1].end = spans->items[next].end;
        remove_at(spans, next);
    } else if (joins_previous) {
        spans->items[next - 1].end = span.end;
    } else if (joins_next) {
        spans->items[next].start = span.start;
    } else {
        insert_at(spans, next, span);
    }
}

void spans_free(struct spans *spans)
{
    free(spans->items);
    *spans = (struct spans){0};
}
