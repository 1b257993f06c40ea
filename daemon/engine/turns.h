/* Whose turn it is on the device. Pure.
 *
 * Each namespace has a lane, in which tickets go by priority and then by age. Between lanes, the
 * one that has had the least of the device goes first. Priority counts there too, but only as a
 * head start, so that no namespace can shut the others out. */
#pragma once

#include <stdint.h>

#include "base/heap.h"

/* Each step of priority is worth this much of the device's time, up to this many steps either way.
 */
enum { HEAD_START_NS = 50 * 1000 * 1000, HEAD_START_STEPS = 10 };

/* Zero all three at first. */
struct lane {
    struct heap tickets;
    struct heap_node node;
    int64_t served_ns;
};

struct ticket {
    struct lane *lane;
    int32_t priority;
    uint64_t sequence;
    struct heap_node node;
};

struct turns {
    struct heap lanes; /* Those that have tickets. */
    int64_t now_ns;    /* Where a lane that was idle starts from: it cannot save up. */
};

/* Each does nothing if the ticket is in, or out, already. */
void turns_add(struct turns *turns, struct ticket *ticket);
void turns_remove(struct turns *turns, struct ticket *ticket);

/* NULL if there is none. It stays in. */
struct ticket *turns_first(const struct turns *turns);

/* For work that the first ticket's lane is given now. */
void turns_charge(struct turns *turns, struct lane *lane, uint64_t estimated_ns);
/* For what any lane's work turned out to take beyond its estimate, or short of it. */
void turns_correct(struct turns *turns, struct lane *lane, int64_t difference_ns);

/* Once they are empty. */
void lane_free(struct lane *lane);
void turns_free(struct turns *turns);
