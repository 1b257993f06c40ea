/* A binary heap, indexed from 1. */
#include "base/containers/heap.h"

#include <assert.h>
#include <stdlib.h>

#include "base/system/alloc.h"

static void put(struct heap *heap, size_t position, struct heap_node *node)
{
    heap->nodes[position] = node;
    node->position = position;
}

/* Moves the hole at `position` up or down until the node belongs in it. */
static void sift(struct heap *heap, size_t position, struct heap_node *node)
{
    for (; position > 1 && heap->before(node, heap->nodes[position / 2]); position /= 2)
        put(heap, position, heap->nodes[position / 2]);
    for (size_t child = 2 * position; child <= heap->count; child = 2 * position) {
        if (child < heap->count && heap->before(heap->nodes[child + 1], heap->nodes[child]))
            child++;
        if (!heap->before(heap->nodes[child], node))
            break;
        put(heap, position, heap->nodes[child]);
        position = child;
    }
    put(heap, position, node);
}

void heap_push(struct heap *heap, struct heap_node *node)
{
    assert(node->position == 0);
    if (heap->count + 1 >= heap->capacity) {
        heap->capacity = 2 * heap->capacity + 8;
        heap->nodes = (struct heap_node **)alloc_resize((void *)heap->nodes, heap->capacity,
                                                        sizeof(struct heap_node *));
    }
    sift(heap, ++heap->count, node);
}

struct heap_node *heap_first(const struct heap *heap)
{
    return heap->count ? heap->nodes[1] : NULL;
}

void heap_remove(struct heap *heap, struct heap_node *node)
{
    if (node->position == 0)
        return;
    struct heap_node *last = heap->nodes[heap->count--];
    if (last != node)
        sift(heap, node->position, last);
    node->position = 0;
}

void heap_update(struct heap *heap, struct heap_node *node)
{
    assert(heap_holds(node));
    sift(heap, node->position, node);
}

void heap_free(struct heap *heap)
{
    free((void *)heap->nodes);
    *heap = (struct heap){.before = heap->before};
}
