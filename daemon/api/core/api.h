/* The API as a transport sees it: each request is a call, which is opened, given its body, asked
 * for its reply and closed. Everything here is for the loop thread.
 *
 * A call that fails turns its error into its reply, so the transport has no errors to handle. Where
 * a function says that the call must wait, repeat it after `wake`. */
#pragma once

#include "api/core/grant.h"
#include "api/core/parse_budget.h"
#include "base/async/task_queue.h"
#include "base/config/config.h"
#include "engine/engine.h"
#include "proto/text/text.h"

/* One more than the last status. */
enum {
    STATUS_COUNT = STATUS_PENDING + 1
#define X(name, code, http) +1 // NOLINT(bugprone-macro-parentheses)
#include "proto/tables/errors.def"
#undef X
};

/* Whoever fills this in keeps it, and what it points to, until every call is closed and the loop
 * is drained. */
struct api {
    struct loop *loop;
    struct engine *engine; /* NULL while it starts. */
    bool draining;         /* The daemon is about to stop, and takes no new work. */
    char boot_id[BOOT_ID_CHARS + 1];
    uint64_t restarts;
    const struct settings *settings;
    struct task_queue workers; /* For what would take the loop thread too long. */
    struct parse_budget parse_budget;
    struct request_cache *request_cache; /* From request_cache_create. */
    struct tuning_file *tuning_file;
    uint64_t open_requests, requests;
    uint64_t refusals[STATUS_COUNT];
};

#define LENGTH_UNKNOWN UINT64_MAX

/* The transport's side of a call, used until request_close. */
struct transport {
    /* A request header's value, or NULL. */
    const char *(*header)(struct transport *transport, const char *name);
    /* The gate. The grant's namespace need only outlast request_open. */
    enum status (*admit)(struct transport *transport, enum route_access access, struct grant *grant,
                         struct error *err);
    /* As a waiter's: only arranges to run again later, and may be spurious. */
    void (*wake)(struct transport *transport);
};

/* Strings are copied. */
struct request_params {
    const char *method;
    const char *target;   /* The path and the query, still percent-encoded. */
    uint64_t body_length; /* May be LENGTH_UNKNOWN. */
    struct transport *transport;
};

enum { REPLY_MAX_HEADERS = 8 };

struct reply {
    unsigned status;
    struct {
        const char *name;
        const char *value;
    } headers[REPLY_MAX_HEADERS];
    size_t header_count;
    struct text body;
    uint64_t stream_length;      /* If not 0, the body is this long and comes from request_read. */
    const struct error *problem; /* What the body reports, or NULL. */
    /* A problem lists this module's diagnostics. Borrowed from the handler that fails. */
    const struct module *faulty;
};

struct request;

struct request *request_open(struct api *api, const struct request_params *params);

/* True once the call has failed: it drops the rest of the body, and its reply is ready. */
bool request_has_failed(const struct request *request);

/* Returns how many bytes of the body it took. If that is not all of them, the call must wait. */
size_t request_write(struct request *request, const void *bytes, size_t size);

/* After the last byte of the body. NULL if the call must wait; else valid until request_close. */
const struct reply *request_reply(struct request *request);

/* Ends a long poll early: the next request_reply says how things stand. */
void request_hurry(struct request *request);

/* The next bytes of a streamed reply: none only at the end of one whose length is LENGTH_UNKNOWN.
 * STATUS_PENDING if the call must wait. After any other failure, cut the reply short. */
MUST_USE enum status request_read(struct request *request, void *bytes, size_t capacity,
                                  size_t *filled);

/* At any time. Accepts NULL. */
void request_close(struct request *request);
