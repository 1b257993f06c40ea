/* Hierarchical fair queueing for a shared resource, such as the device or the workers. No I/O.
 *
 * Each principal has a flow, whose entries go by priority and then by age. Flows form a tree of
 * accounts, namespaces and tokens, and among siblings the one that has had the least service goes
 * first. Between flows, priority is only a bounded head start, so it cannot starve anyone. */
#pragma once

#include "base/async/principal.h"
#include "base/containers/heap.h"
#include "base/containers/table.h"

/* Each step of priority is worth HEAD_START_NS of service, up to HEAD_START_STEPS either way. */
enum { HEAD_START_NS = 50 * 1000 * 1000, HEAD_START_STEPS = 10 };

/* Only fair_queue.c changes a flow. */
struct flow {
    struct flow *parent; /* NULL for the root. */
    uint64_t id;
    size_t refcount; /* Each child counts as one reference. */
    struct table children;
    struct heap waiting; /* The children that have entries or, in a leaf, the entries. */
    struct heap_node node;
    int64_t served_ns;
    int64_t virtual_ns; /* Where an idle child resumes, so that idling earns no credit. */
};

/* A zeroed queue is empty. It must not move while it has flows. */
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

/* Every flow must have been released. */
void fair_queue_free(struct fair_queue *queue);

/* Finds or creates a principal's flow. Its service is remembered while it has references. */
struct flow *flow_ref(struct fair_queue *queue, const struct principal *principal);
/* Accepts NULL. */
void flow_release(struct flow *flow);

/* Enqueuing an entry twice, or dequeuing one that is not queued, does nothing. */
void flow_entry_enqueue(struct flow_entry *entry);
void flow_entry_dequeue(struct flow_entry *entry);

/* Returns the entry to serve next without removing it, or NULL. */
struct flow_entry *fair_queue_first(const struct fair_queue *queue);

/* Charges the first entry's flow for the service that it is about to get. */
void flow_charge(struct flow *flow, uint64_t estimated_ns);
/* Corrects an earlier charge by the real time less the estimate. */
void flow_correct(struct flow *flow, int64_t difference_ns);
