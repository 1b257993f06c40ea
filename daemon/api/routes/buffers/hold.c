/* POST /v1/holds/{name}: holds a group of buffers for as long as the reply stays open. */
#include <string.h>

#include "api/core/reply.h"
#include "api/core/request.h"
#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "engine/buffers/group.h"
#include "engine/requests/buffer_service.h"
#include "proto/text/name.h"

/* A client must notice a broken connection by its silence, and reconnect within its ttl. */
#define HEARTBEAT_NS (5 * NS_PER_SECOND)

struct hold {
    struct request *request;
    struct group *group;
    struct job_watcher watcher; /* Only to hear that the daemon is stopping. */
    struct timer heartbeat;
    bool beat_due, over;
};

static void wake(struct hold *hold)
{
    hold->request->waiter.wake(&hold->request->waiter);
}

static void on_job_ended(struct job_watcher *watcher, const struct job *job)
{
    struct hold *hold = CONTAINER_OF(watcher, struct hold, watcher);
    if (job)
        return;
    hold->over = true;
    wake(hold);
}

static void on_heartbeat(struct timer *timer)
{
    struct hold *hold = CONTAINER_OF(timer, struct hold, heartbeat);
    hold->beat_due = true;
    wake(hold);
    timer_set(timer, HEARTBEAT_NS);
}

static enum status check_name(struct request *request, struct error *err)
{
    TRY(name_check("group", request->subject, err));
    if (!strchr(request->subject, '.'))
        return STATUS_OK;
    return error_set(err, STATUS_INVALID_ARGUMENT,
                     "the group \"%s\" has a dot; give only the text before the first dot of its "
                     "buffers' names",
                     request->subject);
}

static enum status answer_hold(struct request *request, struct error *err)
{
    TRY(engine_check_ready(request->engine, err));
    struct hold *hold = request->state;
    hold->request = request;
    hold->group = group_hold(engine_buffers(request->engine)->store->namespaces, request->namespace,
                             request->subject);
    hold->watcher.ended = on_job_ended;
    job_watch(engine_jobs(request->engine), request->namespace, &hold->watcher);
    timer_init(&hold->heartbeat, engine_loop(request->engine), on_heartbeat);
    on_heartbeat(&hold->heartbeat);
    reply_event_stream(&request->reply);
    return STATUS_OK;
}

/* In an event stream, an empty line means nothing. */
static enum status read_hold(struct request *request, void *bytes, size_t capacity, size_t *filled,
                             struct error *err)
{
    (void)err;
    struct hold *hold = request->state;
    *filled = hold->beat_due && capacity > 0;
    if (*filled == 0)
        return hold->over ? STATUS_OK : STATUS_PENDING;
    *(char *)bytes = '\n';
    hold->beat_due = false;
    return STATUS_OK;
}

static void close_hold(struct request *request)
{
    struct hold *hold = request->state;
    job_unwatch(&hold->watcher);
    timer_free(&hold->heartbeat);
    group_let_go(hold->group);
}

const struct handler hold_group_handler = {
    .state_size = sizeof(struct hold),
    .open = check_name,
    .answer = answer_hold,
    .read = read_hold,
    .close = close_hold,
};
