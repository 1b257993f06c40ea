/* A queue of reservations, served by start-time fair queuing: a principal has one in each round. */
#include "api/core/parse_budget.h"

#include <event2/event.h>

#include "api/core/request.h"
#include "base/system/alloc.h"
#include "base/system/numeric.h"

enum { EXEMPT_PARTS = 32, TRIM_COUNT = 4, TRIM_INTERVAL_SECONDS = 2 };

static uint64_t limit_of(const struct settings *settings)
{
    return settings->max_held_bytes / 2;
}

bool parse_budget_is_exempt(const struct settings *settings, uint64_t bytes)
{
    return bytes <= limit_of(settings) / EXEMPT_PARTS;
}

static void grant_what_fits(struct parse_budget *budget)
{
    for (struct parse_reservation *first; (first = budget->waiting);) {
        if (budget->used_bytes > 0 &&
            budget->used_bytes + first->bytes > limit_of(first->request->settings))
            return;
        budget->waiting = first->next;
        budget->used_bytes += first->bytes;
        budget->round = first->round;
        first->granted = true;
        first->request->waiter.wake(&first->request->waiter);
    }
}

/* Accounts cannot be compared here, because without a token file all namespaces share one. */
static bool is_same_principal(const struct request *a, const struct request *b)
{
    return !memcmp(a->grant.principal.ids, b->grant.principal.ids, sizeof a->grant.principal.ids);
}

static void enqueue(struct parse_budget *budget, struct parse_reservation *reservation)
{
    reservation->round = budget->round + 1;
    for (const struct parse_reservation *other = budget->waiting; other; other = other->next)
        if (is_same_principal(other->request, reservation->request))
            reservation->round = max_u64(reservation->round, other->round + 1);
    struct parse_reservation **link = &budget->waiting;
    while (*link && (*link)->round <= reservation->round)
        link = &(*link)->next;
    reservation->next = *link;
    *link = reservation;
}

enum status parse_budget_reserve(struct request *request, uint64_t bytes)
{
    struct parse_reservation *reservation = &request->reservation;
    if (parse_budget_is_exempt(request->settings, bytes))
        return STATUS_OK;
    if (!reservation->request) {
        *reservation = (struct parse_reservation){.request = request, .bytes = bytes};
        enqueue(&request->api->parse_budget, reservation);
        grant_what_fits(&request->api->parse_budget);
    }
    return reservation->granted ? STATUS_OK : STATUS_PENDING;
}

static void schedule_trim(struct api *api);

static void trim(struct task *task)
{
    (void)task;
    alloc_trim();
}

static void on_trimmed(struct task *task)
{
    struct api *api = CONTAINER_OF(task, struct api, parse_budget.trim);
    if (--api->parse_budget.trims_left > 0)
        schedule_trim(api);
}

static void on_trim_due(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct api *api = context;
    api->parse_budget.trim = (struct task){.work = trim, .done = on_trimmed};
    if (!api->draining)
        loop_offload(engine_loop(api->engine), &api->parse_budget.trim);
}

/* libevent frees the timer, so the budget needs no destructor. */
static void schedule_trim(struct api *api)
{
    const struct timeval delay = {.tv_sec = TRIM_INTERVAL_SECONDS};
    if (event_base_once(loop_events(engine_loop(api->engine)), -1, EV_TIMEOUT, on_trim_due, api,
                        &delay) != 0)
        api->parse_budget.trims_left = 0;
}

void parse_budget_release(struct request *request)
{
    struct parse_reservation *reservation = &request->reservation;
    if (!reservation->request)
        return;
    struct api *api = request->api;
    struct parse_budget *budget = &api->parse_budget;
    if (reservation->granted) {
        budget->used_bytes -= reservation->bytes;
        bool is_scheduled = budget->trims_left > 0;
        budget->trims_left = TRIM_COUNT;
        if (!is_scheduled)
            schedule_trim(api);
    } else {
        struct parse_reservation **link = &budget->waiting;
        while (*link != reservation)
            link = &(*link)->next;
        *link = reservation->next;
    }
    *reservation = (struct parse_reservation){0};
    grant_what_fits(budget);
}
