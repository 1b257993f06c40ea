/* Decides which jobs may take memory. It cannot deadlock, because a job waits only for earlier jobs
 * and for running ones. */
#include "engine/memory/memory_admission.h"

#include <assert.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/numeric.h"

static bool is_older(const struct heap_node *a, const struct heap_node *b)
{
    return CONTAINER_OF(a, struct memory_request, starved_node)->sequence <
           CONTAINER_OF(b, struct memory_request, starved_node)->sequence;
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
    TAILQ_INIT(&backlog->requests);
    SLIST_INSERT_HEAD(backlogs, backlog, link);
    return backlog;
}

void backlogs_free(struct backlogs *backlogs)
{
    for (struct backlog *backlog; (backlog = SLIST_FIRST(backlogs)); free(backlog))
        SLIST_REMOVE_HEAD(backlogs, link);
}

void memory_admission_init(struct memory_admission *admission)
{
    *admission = (struct memory_admission){.starved.before = is_older, .starts = 1};
    TAILQ_INIT(&admission->live);
    TAILQ_INIT(&admission->running);
}

void memory_admission_free(struct memory_admission *admission)
{
    assert(TAILQ_EMPTY(&admission->live));
    heap_free(&admission->starved);
}

bool backlog_can_spare(const struct backlog *backlog, uint64_t sequence, uint64_t kept,
                       uint64_t room)
{
    const struct memory_request *oldest = TAILQ_FIRST(&backlog->requests);
    return !oldest || oldest->sequence >= sequence || kept == 0 ||
           kept + backlog->growth + backlog->peak <= room;
}

void memory_admission_add(struct memory_admission *admission, struct memory_request *request)
{
    struct backlog *backlog = request->backlog;
    TAILQ_INSERT_TAIL(&admission->live, request, live_link);
    TAILQ_INSERT_TAIL(&backlog->requests, request, link);
    backlog->growth += request->growth;
    backlog->peak = max_u64(backlog->peak, request->bytes);
    backlog->kernels += request->kernels;
    backlog->releasable += request->releasable;
    admission->releasable += request->releasable;
}

static void line_up(struct memory_admission *admission, struct memory_request *request)
{
    if (!heap_holds(&request->starved_node))
        heap_push(&admission->starved, &request->starved_node);
}

bool memory_admission_admits(struct memory_admission *admission, struct memory_request *request,
                             uint64_t room)
{
    request->held_back =
        !backlog_can_spare(request->backlog, request->sequence, request->kept, room);
    if (request->held_back)
        return false;
    struct memory_request *starved = memory_admission_next_starved(admission);
    if (!starved || starved->sequence >= request->sequence ||
        request->bytes <= MEMORY_REQUEST_SMALL_BYTES)
        return true;
    if (starved->overdue && starved->backlog != request->backlog) {
        starved->start_number = 0; /* It must now wait for this job too. */
        return true;
    }
    line_up(admission, request);
    return false;
}

/* Whether a backlog (which may be NULL) has a waiting job from before `sequence`, or a running one
 * from before `running_sequence`. */
static bool has_earlier(const struct memory_admission *admission, const struct backlog *backlog,
                        uint64_t sequence, uint64_t running_sequence)
{
    const struct memory_request *request = backlog ? TAILQ_FIRST(&backlog->requests) : NULL;
    if (request && request->sequence < sequence)
        return true;
    TAILQ_FOREACH (request, &admission->running, link)
        if (request->backlog == backlog && request->sequence < running_sequence)
            return true;
    return false;
}

static bool any_is_earlier(const struct memory_admission *admission, uint64_t sequence)
{
    const struct memory_request *oldest = TAILQ_FIRST(&admission->live);
    return oldest && oldest->sequence < sequence;
}

bool memory_admission_starve(struct memory_admission *admission, struct memory_request *request,
                             uint64_t shortfall)
{
    line_up(admission, request);
    if (request->start_number == 0)
        request->start_number = admission->starts;
    const struct memory_request *running = TAILQ_FIRST(&admission->running);
    if (!any_is_earlier(admission, request->sequence) &&
        !(running && running->start_number < request->start_number))
        return false;
    return admission->releasable - request->releasable >= shortfall ||
           has_earlier(admission, request->backlog, request->sequence, UINT64_MAX);
}

bool memory_admission_device_may_ease(const struct memory_admission *admission,
                                      const struct shortage *shortage)
{
    const struct backlog *own = backlogs_find(shortage->backlogs, shortage->token);
    return has_earlier(admission, own, shortage->sequence, shortage->sequence) ||
           (any_is_earlier(admission, shortage->sequence) &&
            admission->releasable >= shortage->bytes);
}

static bool namespace_may_ease(const struct memory_admission *admission,
                               const struct shortage *shortage, uint64_t running_sequence)
{
    uint64_t releasable = 0;
    const struct backlog *backlog = NULL;
    SLIST_FOREACH (backlog, shortage->backlogs, link) {
        if (!has_earlier(admission, backlog, shortage->sequence, running_sequence))
            continue;
        releasable += backlog->releasable;
        if (backlog->token == shortage->token || releasable >= shortage->bytes)
            return true;
    }
    return false;
}

bool memory_admission_quota_may_ease(const struct memory_admission *admission,
                                     const struct shortage *shortage)
{
    return shortage->backlogs && namespace_may_ease(admission, shortage, shortage->sequence);
}

bool memory_admission_hold_back(struct memory_admission *admission, struct memory_request *request,
                                uint64_t shortfall)
{
    const struct shortage shortage = {request->backlog->siblings, request->backlog->token,
                                      request->sequence, shortfall};
    heap_remove(&admission->starved, &request->starved_node);
    request->held_back = namespace_may_ease(admission, &shortage, UINT64_MAX);
    return request->held_back;
}

static void leave_backlog(struct memory_admission *admission, struct memory_request *request)
{
    struct backlog *backlog = request->backlog;
    heap_remove(&admission->starved, &request->starved_node);
    TAILQ_REMOVE(&backlog->requests, request, link);
    backlog->growth -= request->growth;
    if (TAILQ_EMPTY(&backlog->requests))
        backlog->peak = 0;
}

void memory_admission_start(struct memory_admission *admission, struct memory_request *request)
{
    leave_backlog(admission, request);
    request->started = true;
    request->start_number = admission->starts++;
    TAILQ_INSERT_TAIL(&admission->running, request, link);
}

void memory_admission_remove(struct memory_admission *admission, struct memory_request *request)
{
    if (request->started)
        TAILQ_REMOVE(&admission->running, request, link);
    else
        leave_backlog(admission, request);
    TAILQ_REMOVE(&admission->live, request, live_link);
    request->backlog->kernels -= request->kernels;
    request->backlog->releasable -= request->releasable;
    admission->releasable -= request->releasable;
}

struct memory_request *backlog_next_held(const struct backlog *backlog)
{
    struct memory_request *oldest = TAILQ_FIRST(&backlog->requests);
    return oldest && oldest->held_back ? oldest : NULL;
}

struct memory_request *memory_admission_next_starved(const struct memory_admission *admission)
{
    struct heap_node *node = heap_first(&admission->starved);
    return node ? CONTAINER_OF(node, struct memory_request, starved_node) : NULL;
}

void memory_admission_age_line(struct memory_admission *admission,
                               void (*retry)(struct memory_request *request))
{
    const struct memory_request *first = memory_admission_next_starved(admission);
    for (size_t position = 1; position <= admission->starved.count; position++) {
        struct memory_request *request =
            CONTAINER_OF(admission->starved.nodes[position], struct memory_request, starved_node);
        request->overdue = true;
        if (request->backlog != first->backlog)
            retry(request);
    }
}
