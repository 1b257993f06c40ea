/* Nothing here waits in a circle: a job waits only for earlier jobs and for running ones. */
#include "engine/jobs/memory_admission.h"

#include <assert.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/numeric.h"

static bool is_older(const struct heap_node *a, const struct heap_node *b)
{
    return CONTAINER_OF(a, struct ration, starved_node)->sequence <
           CONTAINER_OF(b, struct ration, starved_node)->sequence;
}

struct backlog *backlogs_find(const struct backlogs *backlogs, uint64_t token)
{
    struct backlog *backlog = backlogs ? SLIST_FIRST(backlogs) : NULL;
    while (backlog && backlog->token != token)
        backlog = SLIST_NEXT(backlog, link);
    return backlog;
}

struct backlog *backlogs_obtain(struct backlogs *backlogs, uint64_t token)
{
    struct backlog *backlog = backlogs_find(backlogs, token);
    if (backlog)
        return backlog;
    backlog = NEW(struct backlog);
    *backlog = (struct backlog){.siblings = backlogs, .token = token};
    TAILQ_INIT(&backlog->rations);
    SLIST_INSERT_HEAD(backlogs, backlog, link);
    return backlog;
}

void backlogs_free(struct backlogs *backlogs)
{
    for (struct backlog *backlog; (backlog = SLIST_FIRST(backlogs)); free(backlog))
        SLIST_REMOVE_HEAD(backlogs, link);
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
    backlog->peak = max_u64(backlog->peak, ration->bytes);
    backlog->kernels += ration->kernels;
    backlog->releasable += ration->releasable;
    rationing->releasable += ration->releasable;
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
    if (starved->overdue && starved->backlog != ration->backlog) {
        starved->start_number = 0; /* It must not fail for want of what this one takes. */
        return true;
    }
    line_up(rationing, ration);
    return false;
}

/* Whether a backlog has a job from before `sequence` waiting, or one from before `running_sequence`
 * running. Accepts NULL. */
static bool has_earlier(const struct rationing *rationing, const struct backlog *backlog,
                        uint64_t sequence, uint64_t running_sequence)
{
    const struct ration *ration = backlog ? TAILQ_FIRST(&backlog->rations) : NULL;
    if (ration && ration->sequence < sequence)
        return true;
    TAILQ_FOREACH (ration, &rationing->running, link)
        if (ration->backlog == backlog && ration->sequence < running_sequence)
            return true;
    return false;
}

static bool any_is_earlier(const struct rationing *rationing, uint64_t sequence)
{
    const struct ration *oldest = TAILQ_FIRST(&rationing->live);
    return oldest && oldest->sequence < sequence;
}

bool rationing_starve(struct rationing *rationing, struct ration *ration, uint64_t shortfall)
{
    line_up(rationing, ration);
    if (ration->start_number == 0)
        ration->start_number = rationing->starts;
    const struct ration *running = TAILQ_FIRST(&rationing->running);
    if (!any_is_earlier(rationing, ration->sequence) &&
        !(running && running->start_number < ration->start_number))
        return false;
    return rationing->releasable - ration->releasable >= shortfall ||
           has_earlier(rationing, ration->backlog, ration->sequence, UINT64_MAX);
}

bool rationing_device_may_ease(const struct rationing *rationing, const struct shortage *shortage)
{
    const struct backlog *own = backlogs_find(shortage->backlogs, shortage->token);
    return has_earlier(rationing, own, shortage->sequence, shortage->sequence) ||
           (any_is_earlier(rationing, shortage->sequence) &&
            rationing->releasable >= shortage->bytes);
}

static bool namespace_may_ease(const struct rationing *rationing, const struct shortage *shortage,
                               uint64_t running_sequence)
{
    uint64_t releasable = 0;
    const struct backlog *backlog = NULL;
    SLIST_FOREACH(backlog, shortage->backlogs, link)
    {
        if (!has_earlier(rationing, backlog, shortage->sequence, running_sequence))
            continue;
        releasable += backlog->releasable;
        if (backlog->token == shortage->token || releasable >= shortage->bytes)
            return true;
    }
    return false;
}

bool rationing_quota_may_ease(const struct rationing *rationing, const struct shortage *shortage)
{
    return shortage->backlogs && namespace_may_ease(rationing, shortage, shortage->sequence);
}

bool rationing_hold_back(struct rationing *rationing, struct ration *ration, uint64_t shortfall)
{
    const struct shortage shortage = {ration->backlog->siblings, ration->backlog->token,
                                      ration->sequence, shortfall};
    heap_remove(&rationing->starved, &ration->starved_node);
    ration->held_back = namespace_may_ease(rationing, &shortage, UINT64_MAX);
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
    ration->backlog->kernels -= ration->kernels;
    ration->backlog->releasable -= ration->releasable;
    rationing->releasable -= ration->releasable;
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
        if (ration->backlog != first->backlog)
            retry(ration);
    }
}
