/* The life of a request: finds its handler, runs the handler's steps, and turns a failure of any of
 * them into the reply. */
#include "api/core/request.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/core/conditions.h"
#include "api/core/negotiate.h"
#include "api/core/reply.h"
#include "api/core/router.h"
#include "base/system/alloc.h"
#include "base/system/clock.h"
#include "base/system/numeric.h"

/* A reply of up to this size needs no more memory than its connection does, so the limit on
 * connections already bounds it. */
#define UNCOUNTED_REPLY_BYTES (128 * KIB)

static void on_wake(struct waiter *waiter)
{
    struct request *request = CONTAINER_OF(waiter, struct request, waiter);
    if (request->transport)
        request->transport->wake(request->transport);
}

static void fail(struct request *request)
{
    request->failed = true;
    request->api->refusals[request->error.status]++;
    reply_problem(&request->reply, &request->error);
}

/* Lets go of what the handler holds. A refused upload must not keep its memory while it drains. */
static void close_handler(struct request *request)
{
    waiter_leave(&request->waiter); /* The handler may free the list that it is on. */
    if (request->handler && request->handler->close)
        request->handler->close(request);
    request->handler = NULL;
    body_free(&request->body);
    text_free(&request->held_body);
    parse_budget_release(request);
    request_discharge(request);
}

/* Turns a failure into the reply. Returns false if the request must wait. */
static bool settle(struct request *request, enum status status)
{
    if (status != STATUS_OK && status != STATUS_PENDING) {
        fail(request);
        close_handler(request);
    }
    return status != STATUS_PENDING;
}

/* Authorisation comes first, so that an unauthorised client does not even learn what was wrong with
 * its request. */
static enum status find_route(struct request *request, const struct request_params *params,
                              struct error *err)
{
    struct route_match match = {.access = ACCESS_READ};
    enum status status = url_parse(params->target, &request->arena, &request->url, err);
    if (status == STATUS_OK)
        status = router_find(params->method, &request->url, &match, err);
    TRY(request->transport->admit(request->transport, match.access, &request->grant, err));
    request->namespace = request->grant.namespace =
        arena_string(&request->arena, request->grant.namespace);
    if (request->grant.programs)
        request->grant.programs = arena_string(&request->arena, request->grant.programs);

    if (status == STATUS_METHOD_NOT_ALLOWED)
        reply_header(&request->reply, "Allow", arena_string(&request->arena, match.allowed));
    TRY(status);
    request->handler = match.handler;
    request->subject = match.subject;
    if (match.handler->state_size)
        request->state = arena_alloc(&request->arena, 1, match.handler->state_size);
    return STATUS_OK;
}

/* A request that fails here is never shown to its handler, which counts on an engine. */
static enum status check_phase(struct request *request, const char *method, struct error *err)
{
    const struct handler *handler = request->handler;
    bool starting = !request->engine && !handler->before_engine;
    bool stopping = request->api->draining && (handler == &get_readiness_handler ||
                                               !strcmp(method, "POST") || !strcmp(method, "PUT"));
    if (!starting && !stopping)
        return STATUS_OK;
    request->handler = NULL;
    return error_set(err, STATUS_UNAVAILABLE, "the daemon is %s",
                     starting ? "starting; try again once /readyz answers 200"
                              : "stopping; try again once it is back");
}

static enum status start(struct request *request, const struct request_params *params,
                         struct error *err)
{
    TRY(find_route(request, params, err));
    TRY(check_phase(request, params->method, err));
    if (!request->only_reads)
        TRY(conditions_screen_write(request, request->handler->conditional, err));
    if (request->handler->write)
        TRY(body_open(request, err));
    return request->handler->open ? request->handler->open(request, err) : STATUS_OK;
}

struct request *request_open(struct api *api, const struct request_params *params)
{
    struct request *request = NEW(struct request);
    request->api = api;
    request->engine = api->engine;
    request->settings = api->settings;
    request->body_length = params->body_length;
    request->transport = params->transport;
    request->is_head = !strcmp(params->method, "HEAD");
    request->only_reads = request->is_head || !strcmp(params->method, "GET");
    request->waiter.wake = on_wake;
    api->open_requests++;
    api->requests++;

    reply_header(&request->reply, "Gpuserve-Boot", api->boot_id);
    settle(request, start(request, params, &request->error));
    return request;
}

bool request_has_failed(const struct request *request)
{
    return request->failed;
}

size_t request_write(struct request *request, const void *bytes, size_t size)
{
    if (request->work.running)
        return 0;
    if (request->failed || !request->handler->write)
        return size;
    size_t taken = 0;
    enum status status = body_write(request, bytes, size, &taken, &request->error);
    return settle(request, status) ? size : taken;
}

static void hold(struct request *request, uint64_t bytes)
{
    request->held_bytes += bytes;
    request->grant.account->used[RESOURCE_HELD_BYTES] += bytes;
}

/* Charges for the part of the reply that the handler did not charge for in advance. It is too late
 * to refuse a request that has changed something. */
static enum status charge_printed(struct request *request, struct error *err)
{
    uint64_t bytes = request->reply.body.length;
    if (bytes <= UNCOUNTED_REPLY_BYTES || bytes <= request->held_bytes)
        return STATUS_OK;
    if (request->only_reads)
        return request_charge(request, bytes - request->held_bytes, err);
    hold(request, bytes - request->held_bytes);
    return STATUS_OK;
}

static enum status answer(struct request *request, struct error *err)
{
    if (request->handler->write)
        TRY(body_finish(request, err));
    TRY(request->handler->answer(request, err));
    if (request->reply.body.failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the reply");
    return charge_printed(request, err);
}

const struct reply *request_reply(struct request *request)
{
    if (request->work.running)
        return NULL;
    return request->failed || settle(request, answer(request, &request->error)) ? &request->reply
                                                                                : NULL;
}

enum status request_read(struct request *request, void *bytes, size_t capacity, size_t *filled)
{
    if (request->work.running)
        return STATUS_PENDING;
    enum status status = request->handler->read(request, bytes, capacity, filled, &request->error);
    assert(status != STATUS_OK || *filled > 0 || request->reply.stream_length == LENGTH_UNKNOWN);
    if (status != STATUS_OK && status != STATUS_PENDING)
        log_write(LOG_WARNING, "cut a reply short: %s", request->error.detail);
    return status;
}

static void request_free(struct request *request)
{
    close_handler(request);
    timer_free(&request->timer);
    timer_free(&request->yield_timer);
    text_free(&request->reply.body);
    arena_free(&request->arena);
    request->api->open_requests--;
    free(request);
}

void request_close(struct request *request)
{
    if (!request)
        return;
    request->transport = NULL;
    if (!request->work.running || task_queue_withdraw(&request->work.task))
        request_free(request);
}

const char *request_header(const struct request *request, const char *name)
{
    return request->transport->header(request->transport, name);
}

bool request_is_form(const struct request *request)
{
    return negotiate_is_type(request_header(request, "Content-Type"),
                             "application/x-www-form-urlencoded");
}

static void do_work(struct queued_task *task)
{
    struct request *request = CONTAINER_OF(task, struct request, work.task);
    request->work.status = request->work.run(request->work.context, &request->error);
}

static void on_work_done(struct queued_task *task)
{
    struct request *request = CONTAINER_OF(task, struct request, work.task);
    request->work.running = false;
    if (request->transport)
        on_wake(&request->waiter);
    else
        request_free(request);
}

enum status request_work(struct request *request, request_work_fn *work, void *context, bool slow,
                         struct error *err)
{
    assert(err == &request->error);
    if (request->work.run == work)
        return request->work.status;
    request->work.run = work;
    request->work.context = context;
    if (!slow) {
        request->work.status = work(context, err);
        return request->work.status;
    }
    request->work.task = (struct queued_task){.work = do_work, .done = on_work_done};
    request->work.running = true;
    task_queue_add(&request->api->workers, &request->work.task, &request->grant.principal, 0);
    return STATUS_PENDING;
}

void request_forget_work(struct request *request)
{
    request->work.run = NULL;
}

void request_hurry(struct request *request)
{
    request->timed_out = true;
}

static void on_timer(struct timer *timer)
{
    struct request *request = CONTAINER_OF(timer, struct request, timer);
    request_hurry(request);
    on_wake(&request->waiter);
}

enum status request_sleep(struct request *request, double seconds)
{
    if (seconds <= 0 || request->timed_out)
        return STATUS_OK;
    if (!request->timer.fire) {
        timer_init(&request->timer, engine_loop(request->engine), on_timer);
        timer_set(&request->timer, seconds_to_ns(seconds));
    }
    return STATUS_PENDING;
}

static void on_yielded(struct timer *timer)
{
    on_wake(&CONTAINER_OF(timer, struct request, yield_timer)->waiter);
}

enum status request_yield(struct request *request)
{
    if (!request->yield_timer.fire)
        timer_init(&request->yield_timer, engine_loop(request->engine), on_yielded);
    timer_set(&request->yield_timer, 1); /* With 0 it would fire before the sockets are polled. */
    return STATUS_PENDING;
}

enum status request_charge(struct request *request, uint64_t bytes, struct error *err)
{
    /* A request that is the only one holding memory is always allowed, so that only the other
     * limits can refuse it. */
    struct account *account = request->grant.account;
    uint64_t held = account->used[RESOURCE_HELD_BYTES], limit = request->settings->max_held_bytes;
    if (held > request->held_bytes && !account_has_room(account, RESOURCE_HELD_BYTES, bytes, limit))
        return error_set(err, STATUS_QUEUE_FULL,
                         "other requests hold %s, and %s is %s; try again shortly, or raise "
                         "--max-held-bytes",
                         size_text(held).chars, account_limit_name(account),
                         size_text(account_allowance(account, RESOURCE_HELD_BYTES, limit)).chars);
    hold(request, bytes);
    return STATUS_OK;
}

enum status request_append(struct request *request, struct text *body, const void *bytes,
                           size_t size, struct error *err)
{
    TRY(request_charge(request, size, err));
    text_append_bytes(body, bytes, size);
    if (body->failed)
        return error_set(err, STATUS_OUT_OF_MEMORY, "the host has no memory for the body");
    return STATUS_OK;
}

static enum status check_length(const struct body_limit *limit, uint64_t length, struct error *err)
{
    if (length == LENGTH_UNKNOWN || length <= limit->bytes)
        return STATUS_OK;
    return error_set(
        err, STATUS_TOO_LARGE,
        "%s may have %" PRIu64 " bytes (%s), and this one has at least %" PRIu64 "; %s",
        limit->what, limit->bytes, size_text(limit->bytes).chars, length, limit->advice);
}

enum status request_limit_body(struct request *request, struct body_limit limit, struct error *err)
{
    request->held_body_limit = limit;
    return check_length(&limit, request->body_length, err);
}

enum status request_hold_body(struct request *request, const void *bytes, size_t size,
                              size_t *taken, struct error *err)
{
    *taken = size;
    TRY(check_length(&request->held_body_limit, request->held_body.length + size, err));
    return request_append(request, &request->held_body, bytes, size, err);
}

enum status request_charge_reply(struct request *request, uint64_t elements, struct error *err)
{
    uint64_t bytes = elements * REPLY_BYTES_PER_ELEMENT;
    if (elements <= REPLY_INLINE_ELEMENTS || bytes <= request->held_bytes)
        return STATUS_OK;
    return request_charge(request, bytes - request->held_bytes, err);
}

void request_discharge(struct request *request)
{
    if (request->held_bytes)
        request->grant.account->used[RESOURCE_HELD_BYTES] -= request->held_bytes;
    request->held_bytes = 0;
}
