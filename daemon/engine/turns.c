/* Fair queueing by virtual time, over a heap of heaps. */
#include "engine/turns.h"

#include "base/alloc.h"

static struct ticket *first_ticket(const struct lane *lane)
{
    return CONTAINER_OF(heap_first(&lane->tickets), struct ticket, node);
}

static int64_t head_start_ns(const struct lane *lane)
{
    int64_t steps = first_ticket(lane)->priority;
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
    int64_t lead_ns = (b->served_ns - head_start_ns(b)) - (a->served_ns - head_start_ns(a));
    return lead_ns != 0 ? lead_ns > 0
                        : ticket_before(heap_first(&a->tickets), heap_first(&b->tickets));
}

void turns_add(struct turns *turns, struct ticket *ticket)
{
    if (heap_holds(&ticket->node))
        return;
    struct lane *lane = ticket->lane;
    lane->tickets.before = ticket_before;
    turns->lanes.before = lane_before;
    heap_push(&lane->tickets, &ticket->node);
    if (heap_holds(&lane->node)) {
        heap_update(&turns->lanes, &lane->node);
        return;
    }
    if (lane->served_ns < turns->now_ns)
        lane->served_ns = turns->now_ns;
    heap_push(&turns->lanes, &lane->node);
}

void turns_remove(struct turns *turns, struct ticket *ticket)
{
    if (!heap_holds(&ticket->node))
        return;
    struct lane *lane = ticket->lane;
    heap_remove(&turns->lanes, &lane->node);
    heap_remove(&lane->tickets, &ticket->node);
    if (heap_first(&lane->tickets))
        heap_push(&turns->lanes, &lane->node);
}

struct ticket *turns_first(const struct turns *turns)
{
    struct heap_node *node = heap_first(&turns->lanes);
    return node ? first_ticket(CONTAINER_OF(node, struct lane, node)) : NULL;
}

void turns_charge(struct turns *turns, struct lane *lane, uint64_t estimated_ns)
{
    /* No waiting lane is behind this, or it would have gone first. */
    int64_t head_start = head_start_ns(lane);
    int64_t reached_ns = lane->served_ns - (head_start > 0 ? head_start : 0);
    if (reached_ns > turns->now_ns)
        turns->now_ns = reached_ns;
    turns_correct(turns, lane, (int64_t)estimated_ns);
}

void turns_correct(struct turns *turns, struct lane *lane, int64_t difference_ns)
{
    /* Work that was quicker than feared does not put its lane ahead of newcomers. */
    lane->served_ns += difference_ns;
    if (difference_ns < 0 && lane->served_ns <= turns->now_ns)
        lane->served_ns = turns->now_ns + 1;
    if (heap_holds(&lane->node))
        heap_update(&turns->lanes, &lane->node);
}

void lane_free(struct lane *lane)
{
    heap_free(&lane->tickets);
}

void turns_free(struct turns *turns)
{
    heap_free(&turns->lanes);
}
