/* Hierarchical fair queueing by virtual time, over a tree of heaps. */
#include "base/async/fair_queue.h"

#include <assert.h>
#include <stdlib.h>

#include "base/system/alloc.h"

/* The flow must have an entry. */
static struct flow_entry *first_entry(const struct flow *flow)
{
    while (flow->children.count > 0)
        flow = CONTAINER_OF(heap_first(&flow->waiting), struct flow, node);
    return CONTAINER_OF(heap_first(&flow->waiting), struct flow_entry, node);
}

static int64_t head_start_ns(const struct flow_entry *entry)
{
    int64_t steps = entry->priority;
    if (steps > HEAD_START_STEPS || steps < -HEAD_START_STEPS)
        steps = steps > 0 ? HEAD_START_STEPS : -HEAD_START_STEPS;
    return steps * HEAD_START_NS;
}

static bool flow_entry_before(const struct heap_node *first, const struct heap_node *second)
{
    const struct flow_entry *a = CONTAINER_OF(first, struct flow_entry, node);
    const struct flow_entry *b = CONTAINER_OF(second, struct flow_entry, node);
    return a->priority != b->priority ? a->priority > b->priority : a->sequence < b->sequence;
}

static bool flow_before(const struct heap_node *first, const struct heap_node *second)
{
    const struct flow *a = CONTAINER_OF(first, struct flow, node);
    const struct flow *b = CONTAINER_OF(second, struct flow, node);
    const struct flow_entry *a_next = first_entry(a), *b_next = first_entry(b);
    int64_t lead_ns =
        (b->served_ns - head_start_ns(b_next)) - (a->served_ns - head_start_ns(a_next));
    return lead_ns != 0 ? lead_ns > 0 : flow_entry_before(&a_next->node, &b_next->node);
}

static struct flow *find_or_add_child(struct flow *parent, uint64_t id)
{
    struct flow *child = table_find(&parent->children, &id, sizeof id);
    if (child)
        return child;
    child = NEW(struct flow);
    *child = (struct flow){.parent = parent, .id = id, .waiting.before = flow_entry_before};
    table_insert(&parent->children, &child->id, sizeof id, child);
    parent->waiting.before = flow_before;
    parent->refcount++;
    return child;
}

struct flow *flow_ref(struct fair_queue *queue, const struct principal *principal)
{
    struct flow *flow = &queue->root;
    for (size_t level = 0; level < PRINCIPAL_LEVELS; level++)
        flow = find_or_add_child(flow, principal->ids[level]);
    flow->refcount++;
    return flow;
}

static void free_containers(struct flow *flow)
{
    assert(flow->refcount == 0 && flow->waiting.count == 0);
    table_free(&flow->children);
    heap_free(&flow->waiting);
}

void flow_release(struct flow *flow)
{
    while (flow && --flow->refcount == 0 && flow->parent) {
        struct flow *parent = flow->parent;
        table_remove(&parent->children, &flow->id, sizeof flow->id);
        free_containers(flow);
        free(flow);
        flow = parent;
    }
}

void fair_queue_free(struct fair_queue *queue)
{
    free_containers(&queue->root);
}

/* Restores the order of a flow and its ancestors after its entries or its service have changed. */
static void reorder(struct flow *flow)
{
    for (struct flow *parent; (parent = flow->parent); flow = parent) {
        if (flow->waiting.count == 0) {
            heap_remove(&parent->waiting, &flow->node);
        } else if (heap_holds(&flow->node)) {
            heap_update(&parent->waiting, &flow->node);
        } else {
            if (flow->served_ns < parent->virtual_ns)
                flow->served_ns = parent->virtual_ns;
            heap_push(&parent->waiting, &flow->node);
        }
    }
}

void flow_entry_enqueue(struct flow_entry *entry)
{
    if (heap_holds(&entry->node))
        return;
    heap_push(&entry->flow->waiting, &entry->node);
    reorder(entry->flow);
}

void flow_entry_dequeue(struct flow_entry *entry)
{
    if (!heap_holds(&entry->node))
        return;
    heap_remove(&entry->flow->waiting, &entry->node);
    reorder(entry->flow);
}

struct flow_entry *fair_queue_first(const struct fair_queue *queue)
{
    return queue->root.waiting.count > 0 ? first_entry(&queue->root) : NULL;
}

void flow_charge(struct flow *flow, uint64_t estimated_ns)
{
    /* Virtual time advances to this flow's, since a sibling behind it would have gone first. */
    int64_t head_start = head_start_ns(first_entry(flow));
    for (const struct flow *level = flow; level->parent; level = level->parent) {
        int64_t reached_ns = level->served_ns - (head_start > 0 ? head_start : 0);
        if (reached_ns > level->parent->virtual_ns)
            level->parent->virtual_ns = reached_ns;
    }
    flow_correct(flow, (int64_t)estimated_ns);
}

void flow_correct(struct flow *flow, int64_t difference_ns)
{
    for (struct flow *level = flow; level->parent; level = level->parent) {
        /* A refund for work that beat its estimate must not put the flow ahead of new flows. */
        level->served_ns += difference_ns;
        if (difference_ns < 0 && level->served_ns <= level->parent->virtual_ns)
            level->served_ns = level->parent->virtual_ns + 1;
    }
    reorder(flow);
}
