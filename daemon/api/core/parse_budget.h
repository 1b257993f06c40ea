/* Bounds the memory of the bodies that are being parsed and planned at once, to half of
 * --max-held-bytes. A call that does not fit waits, and namespaces take turns. One that is alone
 * always fits. For the loop thread only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/async/loop.h"

struct request;
struct settings;

/* A zeroed one is empty. */
struct parse_budget {
    uint64_t used_bytes;
    uint64_t round;                    /* Of the reservation that was granted last. */
    struct parse_reservation *waiting; /* In order of round. */

    /* For a while after each release, freed memory is returned to the system. */
    unsigned trims_left;
    struct task trim;
};

/* A zeroed one reserves nothing. It must not move while it waits. */
struct parse_reservation {
    struct request *request;
    uint64_t bytes, round;
    bool granted;
    struct parse_reservation *next;
};

/* Whether that much is too little to reserve: the number of workers bounds it. From any thread. */
bool parse_budget_is_exempt(const struct settings *settings, uint64_t bytes);

/* STATUS_PENDING until the bytes are granted, when the call is woken. A repeat adds nothing. */
MUST_USE enum status parse_budget_reserve(struct parse_reservation *reservation,
                                          struct request *request, uint64_t bytes);

/* Whether it was granted or not. Leaves it zeroed. */
void parse_budget_release(struct parse_reservation *reservation);
