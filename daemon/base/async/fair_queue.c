/* Hierarchical fair queueing by virtual time, over a tree of heaps. */
#include "base/async/fair_queue.h"

#include <assert.h>
#include <stdlib.h>

#include "base/system/alloc.h"

/* Of a lane that has tickets. */
static struct ticket *first_ticket(const struct lane *lane)
{
    while (lane->children.count > 0)
        lane = CONTAINER_OF(heap_first(&lane->waiting), struct lane, node);
    return CONTAINER_OF(heap_first(&lane->waiting), struct ticket, node);
}

static int64_t head_start_ns(const struct ticket *ticket)
{
    int64_t steps = ticket->priority;
    if (steps > HEAD_START_STEPS || steps < -HEAD_START_STEPS)
        steps = steps > 0 ? HEAD_START_STEPS : -HEAD_START_STEPS;
    return steps * HEAD_START_NS;
}

static bool ticket_before(const struct heap_node *first, const struct heap_node *second)
{
    const struct ticket *a = CONTAINER_OF(first, struct ticket, node);
    const struct ticket *b = CONTAINER_OF(second, struct ticket, node);
    return a->priority != b->priority ? a->priority > b->priority : a->sequence < b->sequence;
}

static bool lane_before(const struct heap_node *first, const struct heap_node *second)
{
    const struct lane *a = CONTAINER_OF(first, struct lane, node);
    const struct lane *b = CONTAINER_OF(second, struct lane, node);
    const struct ticket *a_next = first_ticket(a), *b_next = first_ticket(b);
    int64_t lead_ns =
        (b->served_ns - head_start_ns(b_next)) - (a->served_ns - head_start_ns(a_next));
    return lead_ns != 0 ? lead_ns > 0 : ticket_before(&a_next->node, &b_next->node);
}

static struct lane *find_or_add_child(struct lane *parent, uint64_t id)
{
    struct lane *child = table_find(&parent->children, &id, sizeof id);
    if (child)
        return child;
    child = NEW(struct lane);
    *child = (struct lane){.parent = parent, .id = id, .waiting.before = ticket_before};
    table_insert(&parent->children, &child->id, sizeof id, child);
    parent->waiting.before = lane_before;
    parent->holders++;
    return child;
}

struct lane *lane_hold(struct fair_queue *queue, const struct principal *principal)
{
    struct lane *lane = &queue->root;
    for (size_t level = 0; level < PRINCIPAL_LEVELS; level++)
        lane = find_or_add_child(lane, principal->ids[level]);
    lane->holders++;
    return lane;
}

static void free_containers(struct lane *lane)
{
    assert(lane->holders == 0 && lane->waiting.count == 0);
    table_free(&lane->children);
    heap_free(&lane->waiting);
}

void lane_release(struct lane *lane)
{
    while (lane && --lane->holders == 0 && lane->parent) {
        struct lane *parent = lane->parent;
        table_remove(&parent->children, &lane->id, sizeof lane->id);
        free_containers(lane);
        free(lane);
        lane = parent;
    }
}

void fair_queue_free(struct fair_queue *queue)
{
    free_containers(&queue->root);
}

size_t lane_holders(const struct lane *lane)
{
    return lane->holders;
}

size_t lane_length(const struct lane *lane)
{
    return lane->waiting.count;
}

/* Puts a lane and its ancestors back in order, after its tickets or its service have changed. */
static void reorder(struct lane *lane)
{
    for (struct lane *parent; (parent = lane->parent); lane = parent) {
        if (lane->waiting.count == 0) {
            heap_remove(&parent->waiting, &lane->node);
        } else if (heap_holds(&lane->node)) {
            heap_update(&parent->waiting, &lane->node);
        } else {
            if (lane->served_ns < parent->now_ns)
                lane->served_ns = parent->now_ns;
            heap_push(&parent->waiting, &lane->node);
        }
    }
}

void ticket_enqueue(struct ticket *ticket)
{
    if (heap_holds(&ticket->node))
        return;
    heap_push(&ticket->lane->waiting, &ticket->node);
    reorder(ticket->lane);
}

void ticket_dequeue(struct ticket *ticket)
{
    if (!heap_holds(&ticket->node))
        return;
    heap_remove(&ticket->lane->waiting, &ticket->node);
    reorder(ticket->lane);
}

struct ticket *fair_queue_first(const struct fair_queue *queue)
{
    return queue->root.waiting.count > 0 ? first_ticket(&queue->root) : NULL;
}

void lane_charge(struct lane *lane, uint64_t estimated_ns)
{
    /* No waiting sibling is behind this, or it would have gone first. */
    int64_t head_start = head_start_ns(first_ticket(lane));
    for (const struct lane *level = lane; level->parent; level = level->parent) {
        int64_t reached_ns = level->served_ns - (head_start > 0 ? head_start : 0);
        if (reached_ns > level->parent->now_ns)
            level->parent->now_ns = reached_ns;
    }
    lane_correct(lane, (int64_t)estimated_ns);
}

void lane_correct(struct lane *lane, int64_t difference_ns)
{
    for (struct lane *level = lane; level->parent; level = level->parent) {
        /* Work that was quicker than feared does not put its lane ahead of newcomers. */
        level->served_ns += difference_ns;
        if (difference_ns < 0 && level->served_ns <= level->parent->now_ns)
            level->served_ns = level->parent->now_ns + 1;
    }
    reorder(lane);
}
