/* The free spans are in two trees: by offset, to coalesce neighbours, and by size, for best fit. */
#include "base/containers/free_list.h"

#include <assert.h>
#include <stdlib.h>

#include "base/system/alloc.h"

struct span {
    uint64_t start, size;
    struct tree_node by_start, by_size;
};

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_starts(const void *key, const struct tree_node *node)
{
    const struct span *a = key, *b = CONTAINER_OF(node, struct span, by_start);
    return compare_numbers(a->start, b->start);
}

static int compare_sizes(const void *key, const struct tree_node *node)
{
    const struct span *a = key, *b = CONTAINER_OF(node, struct span, by_size);
    return a->size != b->size ? compare_numbers(a->size, b->size)
                              : compare_numbers(a->start, b->start);
}

/* Whether a span that changes to `resized` stays where it is in the order by size. */
static bool keeps_rank(const struct free_list *list, const struct span *span,
                       const struct span *resized)
{
    if (resized->size > span->size) {
        const struct tree_node *larger = tree_after(&list->by_size, compare_sizes, span);
        return !larger || compare_sizes(resized, larger) < 0;
    }
    const struct tree_node *smaller = tree_before(&list->by_size, compare_sizes, span);
    return !smaller || compare_sizes(resized, smaller) > 0;
}

/* The span must keep its order among its neighbours. A span that becomes empty is freed. */
static void resize(struct free_list *list, struct span *span, uint64_t start, uint64_t size)
{
    /* A run of small jobs takes from one large span and gives back to another, which seldom move.
     */
    bool moves = size == 0 || !keeps_rank(list, span, &(struct span){.start = start, .size = size});
    if (moves)
        tree_remove(&list->by_size, compare_sizes, span);
    if (size == 0) {
        tree_remove(&list->by_start, compare_starts, span);
        free(span);
        return;
    }
    span->start = start;
    span->size = size;
    if (moves)
        tree_insert(&list->by_size, compare_sizes, span, &span->by_size);
}

bool free_list_take(struct free_list *list, uint64_t size, uint64_t *offset)
{
    assert(size > 0);
    const struct span too_small = {.start = UINT64_MAX, .size = size - 1};
    struct tree_node *node = tree_after(&list->by_size, compare_sizes, &too_small);
    if (!node)
        return false;
    struct span *best = CONTAINER_OF(node, struct span, by_size);
    *offset = best->start;
    resize(list, best, best->start + size, best->size - size);
    return true;
}

static struct span *span_at(struct tree_node *by_start)
{
    return by_start ? CONTAINER_OF(by_start, struct span, by_start) : NULL;
}

void free_list_give(struct free_list *list, uint64_t offset, uint64_t size)
{
    assert(size > 0);
    const struct span given = {.start = offset, .size = size}, past = {.start = offset + 1};
    struct span *previous = span_at(tree_before(&list->by_start, compare_starts, &past));
    struct span *next = span_at(tree_after(&list->by_start, compare_starts, &given));
    assert(!previous || previous->start + previous->size <= offset);
    assert(!next || offset + size <= next->start);

    bool joins_previous = previous && previous->start + previous->size == offset;
    bool joins_next = next && next->start == offset + size;
    if (joins_previous && joins_next) {
        resize(list, previous, previous->start, previous->size + size + next->size);
        resize(list, next, 0, 0);
    } else if (joins_previous) {
        resize(list, previous, previous->start, previous->size + size);
    } else if (joins_next) {
        resize(list, next, offset, size + next->size);
    } else {
        struct span *span = NEW(struct span);
        *span = given;
        tree_insert(&list->by_start, compare_starts, span, &span->by_start);
        tree_insert(&list->by_size, compare_sizes, span, &span->by_size);
    }
}

void free_list_free(struct free_list *list)
{
    for (struct span *span; (span = span_at(tree_pop(&list->by_start)));)
        free(span);
    *list = (struct free_list){0};
}
