/* Bounds the memory of all the bodies that are being parsed and planned at once to half of
 * --max-held-bytes. A request that does not fit waits in a queue that is fair between namespaces. A
 * request that is alone always fits. Only the loop thread may use it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/async/loop.h"

struct request;
struct settings;

/* A zeroed one is empty. */
struct parse_budget {
    uint64_t used_bytes;
    uint64_t round;                    /* The round of the last reservation granted. */
    struct parse_reservation *waiting; /* In order of round. */

    /* For a while after each release, freed memory is returned to the system. */
    unsigned trims_left;
    struct task trim;
};

/* Each request has one. A zeroed one reserves nothing. */
struct parse_reservation {
    struct request *request;
    uint64_t bytes, round;
    bool granted;
    struct parse_reservation *next;
};

/* Whether so few bytes need no reservation, because the number of workers bounds their sum. Any
 * thread may call it. */
bool parse_budget_is_exempt(const struct settings *settings, uint64_t bytes);

/* Returns STATUS_PENDING until the bytes are granted, and then wakes the request. Calling it again
 * adds nothing. */
MUST_USE enum status parse_budget_reserve(struct request *request, uint64_t bytes);

/* Releases the request's reservation, whether or not it was granted, and leaves it zeroed. */
void parse_budget_release(struct request *request);
