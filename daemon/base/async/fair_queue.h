/* Whose turn it is at something that all share, such as the device or the workers. Pure.
 *
 * Each principal has a lane, in which tickets go by priority and then by age. Lanes form a tree of
 * accounts, namespaces and tokens, and among siblings the one that has been served least goes
 * first. Priority counts there too, but only as a head start, so that none can shut others out. */
#pragma once

#include "base/async/principal.h"
#include "base/containers/heap.h"
#include "base/containers/table.h"

/* Each step of priority is worth this much service, up to this many steps either way. */
enum { HEAD_START_NS = 50 * 1000 * 1000, HEAD_START_STEPS = 10 };

/* Only fair_queue.c looks inside. */
struct flow {
    struct flow *parent; /* NULL for the root. */
    uint64_t id;
    size_t refcount; /* Each child is one. */
    struct table children;
    struct heap waiting; /* The children that have tickets or, in a leaf, the tickets. */
    struct heap_node node;
    int64_t served_ns;
    int64_t now_ns; /* Where a child that was idle starts from: it cannot save up. */
};

/* A zeroed one is empty. It must not move while it has lanes. */
struct fair_queue {
    struct flow root;
};

/* Fill in the first three members, and zero the node. */
struct flow_entry {
    struct flow *flow;
    int32_t priority;
    uint64_t sequence;
    struct heap_node node;
};

/* Once all of its lanes are released. */
void fair_queue_free(struct fair_queue *queue);

/* A lane remembers how much it has been served for as long as it is held. */
struct flow *flow_ref(struct fair_queue *queue, const struct principal *principal);
/* Accepts NULL. */
void flow_release(struct flow *flow);
size_t flow_refcount(const struct flow *flow);
/* How many tickets wait in it. */
size_t flow_length(const struct flow *flow);

/* Each does nothing if the ticket is in, or out, already. */
void flow_entry_enqueue(struct flow_entry *flow_entry);
void flow_entry_dequeue(struct flow_entry *flow_entry);

/* NULL if there is none. It stays in. */
struct flow_entry *fair_queue_first(const struct fair_queue *queue);

/* For service that the first ticket's lane is given now. */
void flow_charge(struct flow *flow, uint64_t estimated_ns);
/* For what any lane's service turned out to take beyond its estimate, or short of it. */
void flow_correct(struct flow *flow, int64_t difference_ns);
