/* An intrusive priority queue: nodes are embedded in their records, so any can be removed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct heap_node {
    size_t position; /* Counts from 1, and is 0 when the node is in no heap. */
};

/* Set `before` and zero the rest. */
struct heap {
    bool (*before)(const struct heap_node *a, const struct heap_node *b);
    struct heap_node **nodes;
    size_t count;
    size_t capacity;
};

static inline bool heap_holds(const struct heap_node *node)
{
    return node->position != 0;
}

void heap_push(struct heap *heap, struct heap_node *node);
/* NULL if the heap is empty. */
struct heap_node *heap_first(const struct heap *heap);
/* Does nothing for a node that is in no heap. */
void heap_remove(struct heap *heap, struct heap_node *node);
/* Restores the order after the key of a node in the heap has changed. */
void heap_update(struct heap *heap, struct heap_node *node);
void heap_free(struct heap *heap);
