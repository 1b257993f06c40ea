/* A request as the handler of its route sees it. */
#pragma once

#include "api/core/api.h"
#include "api/core/body.h"
#include "api/core/url.h"
#include "base/async/timer.h"
#include "base/async/waiter.h"

/* A handler's steps run on the loop thread. A step that returns STATUS_PENDING is repeated once the
 * request's waiter is woken. After any other failure, only `close` follows. Every step but `answer`
 * may be NULL. */
struct handler {
    size_t state_size;
    bool before_engine; /* It needs no engine, so it also answers while the daemon starts. */
    bool binary_body;   /* Otherwise `write` gets UTF-8 with no BOM. Either is unpacked first. */
    bool conditional;   /* It evaluates If-Match and If-None-Match; other writes refuse them. */
    /* Runs before the body arrives. It checks all that it can, and never waits. */
    enum status (*open)(struct request *request, struct error *err);
    /* Takes the next bytes of the body: all of them, or *taken of them with STATUS_PENDING. If the
     * handler has no `write`, the body is dropped. */
    enum status (*write)(struct request *request, const void *bytes, size_t size, size_t *taken,
                         struct error *err);
    /* After the body: fills in the reply. */
    enum status (*answer)(struct request *request, struct error *err);
    /* Gives the next bytes of a reply that has a stream_length. */
    enum status (*read)(struct request *request, void *bytes, size_t capacity, size_t *filled,
                        struct error *err);
    /* Frees what the state holds, however far the request came. */
    void (*close)(struct request *request);
};

/* Each route's handler is defined in the file of its resource. */
#define ROUTE(name, method, path, access) extern const struct handler name##_handler;
#define QUERY(route, parameter)
#include "proto/tables/routes.def"
#undef QUERY
#undef ROUTE

typedef enum status request_work_fn(void *context, struct error *err);

/* The most of a body that may be held in memory, and the words for refusing more. */
struct body_limit {
    const char *what;
    uint64_t bytes;
    const char *advice;
};

struct request {
    struct api *api;
    struct engine *engine;
    const struct settings *settings;
    struct arena arena; /* Freed with the request. */
    struct url url;
    struct grant grant;
    const char *namespace; /* The same as grant.namespace. */
    const char *subject;   /* What stood for the {...} of the route's path, not yet checked. */
    uint64_t body_length;  /* Turns to LENGTH_UNKNOWN if the body is unpacked or converted. */
    bool is_head;
    struct waiter waiter;
    void *state; /* The handler's: state_size bytes, zeroed at first. */
    struct reply reply;
    /* These two are released with the handler, if it has not released them sooner. */
    struct text held_body;
    struct parse_reservation reservation;

    /* The rest is for request.c and body.c alone. */
    struct transport *transport; /* NULL once the request is closed. */
    const struct handler *handler;
    struct body body;
    struct body_limit held_body_limit;
    bool only_reads;
    bool failed;
    struct error error;
    struct {
        struct queued_task task;
        request_work_fn *run;
        void *context;
        bool running;
        enum status status;
    } work;
    struct timer timer, yield_timer;
    bool timed_out;
    uint64_t held_bytes;
};

/* A request header's value, or NULL. */
const char *request_header(const struct request *request, const char *name);

/* Whether the body is typed as a form. That is the mark of curl -d, which drops a file's newlines.
 */
bool request_is_form(const struct request *request);

/* Runs `work` once: immediately, or on a worker if it is `slow`. Calling this again with the same
 * function returns the same result. While a worker runs it, no step runs and the request stays
 * alive, even if its client leaves. So the work may use the request's state, arena and reply, but
 * not the engine or the headers. */
MUST_USE enum status request_work(struct request *request, request_work_fn *work, void *context,
                                  bool slow, struct error *err);
/* Lets the last work, which has finished, be run again. */
void request_forget_work(struct request *request);

/* Returns STATUS_PENDING until `seconds` have passed since the first call. The request is woken at
 * that time. */
MUST_USE enum status request_sleep(struct request *request, double seconds);

/* Returns STATUS_PENDING, and wakes the request after the event loop has served the others. */
MUST_USE enum status request_yield(struct request *request);

/* Counts bytes that the request keeps in memory against its namespace's share, until it
 * is discharged or closed. Fails with STATUS_QUEUE_FULL. */
MUST_USE enum status request_charge(struct request *request, uint64_t bytes, struct error *err);
/* Charges in advance for a reply of this many elements that will be printed whole. Calling it again
 * adds nothing. */
MUST_USE enum status request_charge_reply(struct request *request, uint64_t elements,
                                          struct error *err);
/* Releases everything that the request has been charged for. */
void request_discharge(struct request *request);

/* Appends bytes to a body that is held in memory, and charges the request for them. */
MUST_USE enum status request_append(struct request *request, struct text *body, const void *bytes,
                                    size_t size, struct error *err);

/* For a body that is read whole. The first refuses one whose stated length is over the limit. The
 * second is then a `write` step that appends to held_body, within the limit. */
MUST_USE enum status request_limit_body(struct request *request, struct body_limit limit,
                                        struct error *err);
MUST_USE body_write_fn request_hold_body;
