/* The life of a call: finds its handler, runs the handler's steps, and turns a failure of any of
 * them into the reply. */
#include "api/core/request.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "api/core/conditions.h"
#include "api/core/reply.h"
#include "api/core/router.h"
#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/numeric.h"

/* A reply of up to this size takes no more than its connection does, so that limit bounds it. */
#define UNCOUNTED_REPLY_BYTES (128 * KIB)

static void on_wake(struct waiter *waiter)
{
    struct call *call = CONTAINER_OF(waiter, struct call, waiter);
    if (call->transport)
        call->transport->wake(call->transport);
}

static void fail(struct call *call)
{
    call->failed = true;
    call->api->refusals[call->error.status]++;
    reply_problem(&call->reply, &call->error);
}

/* Lets go of what the handler holds. A refused upload must not keep its memory while it drains. */
static void close_handler(struct call *call)
{
    waiter_leave(&call->waiter); /* Its list may go with what the handler holds. */
    if (call->handler && call->handler->close)
        call->handler->close(call);
    call->handler = NULL;
    body_free(&call->body);
    call_discharge(call);
}

/* False if the call must wait. */
static bool settle(struct call *call, enum status status)
{
    if (status != STATUS_OK && status != STATUS_PENDING) {
        fail(call);
        close_handler(call);
    }
    return status != STATUS_PENDING;
}

/* The gate comes first, so that a stranger does not even learn what was wrong with the request. */
static enum status find_route(struct call *call, const struct call_params *params,
                              struct error *err)
{
    struct route_match match = {.access = ACCESS_READ};
    enum status status = target_parse(params->target, &call->arena, &call->target, err);
    if (status == STATUS_OK)
        status = router_find(params->method, &call->target, &match, err);
    TRY(call->transport->admit(call->transport, match.access, &call->grant, err));
    call->namespace = call->grant.namespace = arena_string(&call->arena, call->grant.namespace);

    if (status == STATUS_METHOD_NOT_ALLOWED)
        reply_header(&call->reply, "Allow", arena_string(&call->arena, match.allowed));
    TRY(status);
    call->handler = match.handler;
    call->subject = match.subject;
    if (match.handler->state_size)
        call->state = arena_alloc(&call->arena, 1, match.handler->state_size);
    return STATUS_OK;
}

/* A call that fails here is never shown to its handler, which counts on an engine. */
static enum status check_phase(struct call *call, const char *method, struct error *err)
{
    const struct handler *handler = call->handler;
    bool starting = !call->engine && !handler->before_engine;
    bool stopping = call->api->draining && (handler == &get_readiness_handler ||
                                            !strcmp(method, "POST") || !strcmp(method, "PUT"));
    if (!starting && !stopping)
        return STATUS_OK;
    call->handler = NULL;
    return error_set(err, STATUS_UNAVAILABLE, "the daemon is %s",
                     starting ? "starting; try again once /readyz answers 200"
                              : "stopping; try again once it is back");
}

static enum status start(struct call *call, const struct call_params *params, struct error *err)
{
    TRY(find_route(call, params, err));
    TRY(check_phase(call, params->method, err));
    if (!call->only_reads)
        TRY(conditions_screen_write(call, call->handler->conditional, err));
    if (call->handler->write)
        TRY(body_open(call, err));
    return call->handler->open ? call->handler->open(call, err) : STATUS_OK;
}

struct call *call_open(struct api *api, const struct call_params *params)
{
    struct call *call = NEW(struct call);
    call->api = api;
    call->engine = api->engine;
    call->settings = api->settings;
    call->body_length = params->body_length;
    call->transport = params->transport;
    call->is_head = !strcmp(params->method, "HEAD");
    call->only_reads = call->is_head || !strcmp(params->method, "GET");
    call->waiter.wake = on_wake;
    api->open_calls++;
    api->calls++;

    reply_header(&call->reply, "Gpuserve-Boot", api->boot_id);
    settle(call, start(call, params, &call->error));
    return call;
}

bool call_has_failed(const struct call *call)
{
    return call->failed;
}

size_t call_write(struct call *call, const void *bytes, size_t size)
{
    if (call->work.running)
        return 0;
    if (call->failed || !call->handler->write)
        return size;
    size_t taken = 0;
    enum status status = body_write(call, bytes, size, &taken, &call->error);
    return settle(call, status) ? size : taken;
}

static void hold(struct call *call, uint64_t bytes)
{
    call->held_bytes += bytes;
    call->grant.account->used[RESOURCE_HELD_BYTES] += bytes;
}

/* Counts what the handler did not foresee. It is too late to refuse a call that changes things. */
static enum status charge_printed(struct call *call, struct error *err)
{
    uint64_t bytes = call->reply.body.length;
    if (bytes <= UNCOUNTED_REPLY_BYTES || bytes <= call->held_bytes)
        return STATUS_OK;
    if (call->only_reads)
        return call_charge(call, bytes - call->held_bytes, err);
    hold(call, bytes - call->held_bytes);
    return STATUS_OK;
}

static enum status answer(struct call *call, struct error *err)
{
    if (call->handler->write)
        TRY(body_finish(call, err));
    TRY(call->handler->answer(call, err));
    if (call->reply.body.failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the reply");
    return charge_printed(call, err);
}

const struct reply *call_reply(struct call *call)
{
    if (call->work.running)
        return NULL;
    return call->failed || settle(call, answer(call, &call->error)) ? &call->reply : NULL;
}

enum status call_read(struct call *call, void *bytes, size_t capacity, size_t *filled)
{
    enum status status = call->handler->read(call, bytes, capacity, filled, &call->error);
    assert(status != STATUS_OK || *filled > 0 || call->reply.stream_length == LENGTH_UNKNOWN);
    if (status != STATUS_OK && status != STATUS_PENDING)
        log_write(LOG_WARNING, "cut a reply short: %s", call->error.detail);
    return status;
}

static void call_free(struct call *call)
{
    close_handler(call);
    timer_free(&call->timer);
    timer_free(&call->yield_timer);
    text_free(&call->reply.body);
    arena_free(&call->arena);
    call->api->open_calls--;
    free(call);
}

void call_close(struct call *call)
{
    if (!call)
        return;
    call->transport = NULL;
    if (!call->work.running || task_queue_withdraw(&call->work.task))
        call_free(call);
}

const char *call_header(const struct call *call, const char *name)
{
    return call->transport->header(call->transport, name);
}

static void do_work(struct queued_task *task)
{
    struct call *call = CONTAINER_OF(task, struct call, work.task);
    call->work.status = call->work.run(call->work.context, &call->error);
}

static void on_work_done(struct queued_task *task)
{
    struct call *call = CONTAINER_OF(task, struct call, work.task);
    call->work.running = false;
    if (call->transport)
        on_wake(&call->waiter);
    else
        call_free(call);
}

enum status call_work(struct call *call, call_work_fn *work, void *context, bool slow,
                      struct error *err)
{
    assert(err == &call->error);
    if (call->work.run == work)
        return call->work.status;
    call->work.run = work;
    call->work.context = context;
    if (!slow) {
        call->work.status = work(context, err);
        return call->work.status;
    }
    call->work.task = (struct queued_task){.work = do_work, .done = on_work_done};
    call->work.running = true;
    task_queue_add(&call->api->workers, &call->work.task, &call->grant.principal, 0);
    return STATUS_PENDING;
}

void call_forget_work(struct call *call)
{
    call->work.run = NULL;
}

void call_hurry(struct call *call)
{
    call->timed_out = true;
}

static void on_timer(struct timer *timer)
{
    struct call *call = CONTAINER_OF(timer, struct call, timer);
    call_hurry(call);
    on_wake(&call->waiter);
}

enum status call_sleep(struct call *call, double seconds)
{
    if (seconds <= 0 || call->timed_out)
        return STATUS_OK;
    if (!call->timer.fire) {
        timer_init(&call->timer, engine_loop(call->engine), on_timer);
        timer_set(&call->timer, seconds_to_ns(seconds));
    }
    return STATUS_PENDING;
}

static void on_yielded(struct timer *timer)
{
    on_wake(&CONTAINER_OF(timer, struct call, yield_timer)->waiter);
}

enum status call_yield(struct call *call)
{
    if (!call->yield_timer.fire)
        timer_init(&call->yield_timer, engine_loop(call->engine), on_yielded);
    timer_set(&call->yield_timer, 1); /* With 0 it would fire before the sockets are polled. */
    return STATUS_PENDING;
}

enum status call_charge(struct call *call, uint64_t bytes, struct error *err)
{
    /* A body that is alone may always come, so that the other limits decide its fate. */
    struct account *account = call->grant.account;
    uint64_t held = account->used[RESOURCE_HELD_BYTES], limit = call->settings->max_held_bytes;
    if (held > call->held_bytes && !account_has_room(account, RESOURCE_HELD_BYTES, bytes, limit))
        return error_set(err, STATUS_QUEUE_FULL,
                         "other requests hold %s, and %s is %s; try again shortly, or raise "
                         "--max-held-bytes",
                         size_text(held).chars, account_limit_name(account),
                         size_text(account_allowance(account, RESOURCE_HELD_BYTES, limit)).chars);
    hold(call, bytes);
    return STATUS_OK;
}

enum status call_charge_reply(struct call *call, uint64_t elements, struct error *err)
{
    uint64_t bytes = elements * REPLY_BYTES_PER_ELEMENT;
    if (elements <= REPLY_INLINE_ELEMENTS || bytes <= call->held_bytes)
        return STATUS_OK;
    return call_charge(call, bytes - call->held_bytes, err);
}

void call_discharge(struct call *call)
{
    if (call->held_bytes)
        call->grant.account->used[RESOURCE_HELD_BYTES] -= call->held_bytes;
    call->held_bytes = 0;
}
