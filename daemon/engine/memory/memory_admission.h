/* Admission control for memory: it keeps jobs that run out of order from taking memory that earlier
 * ones need. It only decides, and the scheduler acts.
 *
 * While memory is plentiful it does nothing. When memory is short, a token's jobs start in the
 * order accepted. A job that finds no room starves: later large jobs line up behind it, and it
 * tries again whenever memory is freed or a job ends, until no job is left that could make room.
 *
 * A job may run for ever. So a job waits for another token's jobs only if they could free enough,
 * and a starving job holds up other tokens only for a while. */
#pragma once

#include <stdint.h>
#include <sys/queue.h>

#include "base/containers/heap.h"

/* A job that needs no more than this may overtake a starving one. */
enum { MEMORY_REQUEST_SMALL_BYTES = 1 << 20 };

TAILQ_HEAD(memory_request_list, memory_request);

/* The live jobs of one token in one namespace. */
struct backlog {
    struct backlogs *siblings;
    uint64_t token;
    struct memory_request_list requests; /* Those that have yet to start, oldest first. */
    uint64_t growth;                     /* The sum of their growth. */
    uint64_t peak;                       /* The largest request since the list was empty. */
    uint64_t releasable;                 /* Summed over waiting and running jobs. */
    uint64_t kernels;                    /* Summed over waiting and running jobs. */
    SLIST_ENTRY(backlog) link;
};

/* The backlogs of one namespace. A zeroed list is empty. */
SLIST_HEAD(backlogs, backlog);

/* One job's need for memory. Fill in the members down to `kernels`, and zero the rest. */
struct memory_request {
    struct backlog *backlog;
    uint64_t sequence;
    uint64_t bytes;      /* All that it takes when it starts. */
    uint64_t kept;       /* The part that outlasts the job. */
    uint64_t growth;     /* How far `kept` exceeds the buffers that it replaces. */
    uint64_t releasable; /* The most that its end could free. */
    uint64_t kernels;    /* How many it holds. */

    bool started;
    bool overdue;   /* Other backlogs' jobs no longer line up behind it. */
    bool held_back; /* It waits until it is the oldest of its backlog. */
    /* Its place in the order of starts. While it starves, the first start that it does not wait
     * for. */
    uint64_t start_number;
    struct heap_node starved_node;
    TAILQ_ENTRY(memory_request) live_link;
    TAILQ_ENTRY(memory_request) link; /* In its backlog, and then among the running. */
};

struct memory_admission {
    struct memory_request_list live;    /* Oldest first. */
    struct memory_request_list running; /* In the order started. */
    struct heap starved;
    uint64_t starts;
    uint64_t releasable; /* Summed over all live jobs. */
};

/* Returns NULL if the token has had no jobs. */
struct backlog *backlogs_find(const struct backlogs *backlogs, uint64_t token);
/* The list must not move afterwards. */
struct backlog *backlogs_obtain(struct backlogs *backlogs, uint64_t token);
void backlogs_free(struct backlogs *backlogs);

/* It must not move afterwards. */
void memory_admission_init(struct memory_admission *admission);
void memory_admission_free(struct memory_admission *admission);

/* Whether `kept` bytes can be taken permanently out of `room`, while leaving enough for the
 * backlog's jobs from before `sequence`. */
bool backlog_can_spare(const struct backlog *backlog, uint64_t sequence, uint64_t kept,
                       uint64_t room);

/* Add jobs in the order accepted. */
void memory_admission_add(struct memory_admission *admission, struct memory_request *request);
/* Whether the job may try to take its memory now. If not, backlog_next_held or
 * memory_admission_next_starved returns it when it should try again. */
bool memory_admission_admits(struct memory_admission *admission, struct memory_request *request,
                             uint64_t room);
/* For a job that found `shortfall` bytes too few on the device. Returns true if it should wait, and
 * false if waiting cannot help. */
bool memory_admission_starve(struct memory_admission *admission, struct memory_request *request,
                             uint64_t shortfall);
/* Likewise for a job over its quota, which waits only for its own namespace and delays no other. */
bool memory_admission_hold_back(struct memory_admission *admission, struct memory_request *request,
                                uint64_t shortfall);
void memory_admission_start(struct memory_admission *admission, struct memory_request *request);
void memory_admission_remove(struct memory_admission *admission, struct memory_request *request);

/* After a job starts or ends, these give the jobs that should try again, or NULL. */
struct memory_request *backlog_next_held(const struct backlog *backlog);
struct memory_request *memory_admission_next_starved(const struct memory_admission *admission);

/* Call this periodically while a job starves. It marks every job in line as overdue, and calls
 * `retry` for each whose backlog differs from the first's. */
void memory_admission_age_line(struct memory_admission *admission,
                               void (*retry)(struct memory_request *request));

/* How much memory is missing. It is at least 1, because free memory may be fragmented. */
static inline uint64_t memory_shortfall(uint64_t needed, uint64_t available)
{
    return needed > available ? needed - available : 1;
}

/* An upload that has found too little memory. */
struct shortage {
    const struct backlogs *backlogs; /* Those of its namespace, or NULL. */
    uint64_t token;
    uint64_t sequence; /* Of the first job that was accepted after it. */
    uint64_t bytes;
};

/* Whether it is worth waiting for earlier jobs to make room on the device, or in the quota. */
bool memory_admission_device_may_ease(const struct memory_admission *admission,
                                      const struct shortage *shortage);
bool memory_admission_quota_may_ease(const struct memory_admission *admission,
                                     const struct shortage *shortage);
