/* The API as a transport such as HTTP sees it. A request is opened, given its body, asked for its
 * reply and closed. Everything here runs on the loop thread. A request that fails turns its error
 * into its reply, so the transport has no errors to handle. Where a function says that the request
 * must wait, call it again after the transport's `wake`. */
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

/* Whoever fills this in keeps it, and what it points to, until every request is closed and the loop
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
    struct cache *program_cache;         /* From program_cache_create. */
    struct tuning_file *tuning_file;
    uint64_t open_requests, requests;
    uint64_t refusals[STATUS_COUNT];
};

#define LENGTH_UNKNOWN UINT64_MAX

/* The transport's side of a request. It is used until request_close. */
struct transport {
    /* A request header's value, or NULL. */
    const char *(*header)(struct transport *transport, const char *name);
    /* Authorises the request. The grant's strings need only outlast request_open. */
    enum status (*admit)(struct transport *transport, enum route_access access, struct grant *grant,
                         struct error *err);
    /* Only arranges for the transport to run again later. A wakeup may be spurious. */
    void (*wake)(struct transport *transport);
};

/* request_open copies the strings. */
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
    /* The module whose diagnostics a problem lists, or NULL. The failing handler owns it. */
    const struct module *faulty;
};

struct request;

struct request *request_open(struct api *api, const struct request_params *params);

/* True once the request has failed: it drops the rest of the body, and its reply is ready. */
bool request_has_failed(const struct request *request);

/* Returns how many bytes of the body it took. If that is not all of them, the request must wait. */
size_t request_write(struct request *request, const void *bytes, size_t size);

/* Call it after the last byte of the body. Returns NULL if the request must wait, and otherwise a
 * reply that is valid until request_close. */
const struct reply *request_reply(struct request *request);

/* Ends a long poll early: the next request_reply says how things stand. */
void request_hurry(struct request *request);

/* Reads the next bytes of a streamed reply. It gives none only at the end of a reply whose length
 * is LENGTH_UNKNOWN. Returns STATUS_PENDING if the request must wait. After any other failure, cut
 * the reply short. */
MUST_USE enum status request_read(struct request *request, void *bytes, size_t capacity,
                                  size_t *filled);

/* May be called at any time. Accepts NULL. */
void request_close(struct request *request);
