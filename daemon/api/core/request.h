/* A call as the handler of its route sees it. */
#pragma once

#include "api/core/api.h"
#include "api/core/body.h"
#include "api/core/url.h"
#include "base/async/timer.h"
#include "base/async/waiter.h"

/* Steps run on the loop thread. One that returns STATUS_PENDING is repeated once the call's waiter
 * is woken; after any other failure, only `close` follows. All but `answer` may be NULL. */
struct handler {
    size_t state_size;
    bool before_engine; /* It needs no engine, so it also answers while the daemon starts. */
    bool binary_body;   /* Otherwise `write` gets UTF-8 with no BOM. Either is unpacked first. */
    bool conditional;   /* It evaluates If-Match and If-None-Match; other writes refuse them. */
    /* Before the body. Checks all it can, and never waits. */
    enum status (*open)(struct request *request, struct error *err);
    /* Takes the next bytes: all, or *taken with STATUS_PENDING. Without it, a body is dropped. */
    enum status (*write)(struct request *request, const void *bytes, size_t size, size_t *taken,
                         struct error *err);
    /* After the body: fills in the reply. */
    enum status (*answer)(struct request *request, struct error *err);
    /* Gives the next bytes of a reply that has a stream_length. */
    enum status (*read)(struct request *request, void *bytes, size_t capacity, size_t *filled,
                        struct error *err);
    /* Frees what the state holds, however far the call came. */
    void (*close)(struct request *request);
};

/* Each route's handler is defined in the file of its resource. */
#define ROUTE(name, method, path, access) extern const struct handler name##_handler;
#define QUERY(route, parameter)
#include "proto/tables/routes.def"
#undef QUERY
#undef ROUTE

typedef enum status request_work_fn(void *context, struct error *err);

struct request {
    struct api *api;
    struct engine *engine;
    const struct settings *settings;
    struct arena arena; /* Freed with the call. */
    struct url url;
    struct grant grant;
    const char *namespace; /* The grant's. */
    const char *subject;   /* What stood for the {...} of the route's path, not yet checked. */
    uint64_t body_length;  /* Turns to LENGTH_UNKNOWN if the body is unpacked or converted. */
    bool is_head;
    struct waiter waiter;
    void *state; /* The handler's: state_size bytes, zeroed at first. */
    struct reply reply;

    /* The rest is for call.c and body.c alone. */
    struct transport *transport; /* NULL once the call is closed. */
    const struct handler *handler;
    struct body body;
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

/* Runs `work` once: at once, or on a worker if it is `slow`. Until other work is given, a repeat
 * returns the same result. No step runs meanwhile and the call stays alive, even if its client
 * leaves, so the work may use the call's state, arena and reply, but not the engine or headers. */
MUST_USE enum status request_work(struct request *request, request_work_fn *work, void *context,
                                  bool slow, struct error *err);
/* Lets the last work, which has finished, be run again. */
void request_forget_work(struct request *request);

/* STATUS_PENDING until `seconds` have passed since it was first called, when the call is woken. */
MUST_USE enum status request_sleep(struct request *request, double seconds);

/* Returns STATUS_PENDING, and wakes the call once other requests have had a turn. */
MUST_USE enum status request_yield(struct request *request);

/* Counts bytes that the call keeps in memory against its namespace's share, until it
 * is discharged or closed. Fails with STATUS_QUEUE_FULL. */
MUST_USE enum status request_charge(struct request *request, uint64_t bytes, struct error *err);
/* The same, for a reply that is to be printed whole, before it is. A repeat adds nothing. */
MUST_USE enum status request_charge_reply(struct request *request, uint64_t elements,
                                          struct error *err);
void request_discharge(struct request *request);
