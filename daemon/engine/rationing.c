/* Nothing here waits in a circle: a job waits only for earlier jobs and for running ones. */
#include "engine/rationing.h"

#include <assert.h>

#include "base/alloc.h"
#include "base/numeric.h"

static bool is_older(const struct heap_node *a, const struct heap_node *b)
{
    return CONTAINER_OF(a, struct ration, starved_node)->sequence <
           CONTAINER_OF(b, struct ration, starved_node)->sequence;
}

void backlog_init(struct backlog *backlog)
{
    *backlog = (struct backlog){0};
    TAILQ_INIT(&backlog->rations);
}

void rationing_init(struct rationing *rationing)
{
    *rationing = (struct rationing){.starved.before = is_older, .starts = 1};
    TAILQ_INIT(&rationing->live);
    TAILQ_INIT(&rationing->running);
}

void rationing_free(struct rationing *rationing)
{
    assert(TAILQ_EMPTY(&rationing->live));
    heap_free(&rationing->starved);
}

bool backlog_can_spare(const struct backlog *backlog, uint64_t sequence, uint64_t kept,
                       uint64_t room)
{
    const struct ration *oldest = TAILQ_FIRST(&backlog->rations);
    return !oldest || oldest->sequence >= sequence || kept == 0 ||
           kept + backlog->growth + backlog->peak <= room;
}

void rationing_add(struct rationing *rationing, struct ration *ration)
{
    struct backlog *backlog = ration->backlog;
    TAILQ_INSERT_TAIL(&rationing->live, ration, live_link);
    TAILQ_INSERT_TAIL(&backlog->rations, ration, link);
    backlog->growth += ration->growth;
    if (ration->reserves)
        backlog->peak = max_u64(backlog->peak, ration->bytes);
}

static void line_up(struct rationing *rationing, struct ration *ration)
{
    if (!heap_holds(&ration->starved_node))
        heap_push(&rationing->starved, &ration->starved_node);
}

bool rationing_admits(struct rationing *rationing, struct ration *ration, uint64_t room)
{
    ration->held_back = !backlog_can_spare(ration->backlog, ration->sequence, ration->kept, room);
    if (ration->held_back)
        return false;
    struct ration *starved = rationing_next_starved(rationing);
    if (!starved || starved->sequence >= ration->sequence || ration->bytes <= RATION_SMALL_BYTES)
        return true;
    if (starved->overdue && starved->owner != ration->owner) {
        starved->start_number = 0; /* It must not fail for want of what this one takes. */
        return true;
    }
    line_up(rationing, ration);
    return false;
}

bool rationing_starve(struct rationing *rationing, struct ration *ration)
{
    line_up(rationing, ration);
    if (ration->start_number == 0)
        ration->start_number = rationing->starts;
    const struct ration *running = TAILQ_FIRST(&rationing->running);
    return rationing_has_earlier(rationing, ration->sequence) ||
           (running && running->start_number < ration->start_number);
}

static bool is_running_before(const struct rationing *rationing, const struct backlog *backlog,
                              uint64_t sequence)
{
    const struct ration *ration = NULL;
    TAILQ_FOREACH (ration, &rationing->running, link)
        if (ration->backlog == backlog && ration->sequence < sequence)
            return true;
    return false;
}

bool backlog_has_earlier(const struct rationing *rationing, const struct backlog *backlog,
                         uint64_t sequence)
{
    const struct ration *oldest = TAILQ_FIRST(&backlog->rations);
    return (oldest && oldest->sequence < sequence) ||
           is_running_before(rationing, backlog, sequence);
}

bool rationing_hold_back(struct rationing *rationing, struct ration *ration)
{
    heap_remove(&rationing->starved, &ration->starved_node);
    ration->held_back = TAILQ_FIRST(&ration->backlog->rations) != ration ||
                        is_running_before(rationing, ration->backlog, UINT64_MAX);
    return ration->held_back;
}

static void leave_backlog(struct rationing *rationing, struct ration *ration)
{
    struct backlog *backlog = ration->backlog;
    heap_remove(&rationing->starved, &ration->starved_node);
    TAILQ_REMOVE(&backlog->rations, ration, link);
    backlog->growth -= ration->growth;
    if (TAILQ_EMPTY(&backlog->rations))
        backlog->peak = 0;
}

void rationing_start(struct rationing *rationing, struct ration *ration)
{
    leave_backlog(rationing, ration);
    ration->started = true;
    ration->start_number = rationing->starts++;
    TAILQ_INSERT_TAIL(&rationing->running, ration, link);
}

void rationing_remove(struct rationing *rationing, struct ration *ration)
{
    if (ration->started)
        TAILQ_REMOVE(&rationing->running, ration, link);
    else
        leave_backlog(rationing, ration);
    TAILQ_REMOVE(&rationing->live, ration, live_link);
}

struct ration *backlog_next_held(const struct backlog *backlog)
{
    struct ration *oldest = TAILQ_FIRST(&backlog->rations);
    return oldest && oldest->held_back ? oldest : NULL;
}

struct ration *rationing_next_starved(const struct rationing *rationing)
{
    struct heap_node *node = heap_first(&rationing->starved);
    return node ? CONTAINER_OF(node, struct ration, starved_node) : NULL;
}

void rationing_age_line(struct rationing *rationing, void (*retry)(struct ration *ration))
{
    const struct ration *first = rationing_next_starved(rationing);
    for (size_t position = 1; position <= rationing->starved.count; position++) {
        struct ration *ration =
            CONTAINER_OF(rationing->starved.nodes[position], struct ration, starved_node);
        ration->overdue = true;
        if (ration->owner != first->owner)
            retry(ration);
    }
}

bool rationing_has_earlier(const struct rationing *rationing, uint64_t sequence)
{
    const struct ration *oldest = TAILQ_FIRST(&rationing->live);
    return oldest && oldest->sequence < sequence;
}
