/* One of the device's queues, for use by one thread. Commands take effect as if they ran one at a
 * time in the order recorded, but overlap wherever they touch different memory. After a failure,
 * the only valid call is queue_destroy. */
#pragma once

#include "gpu/command.h"

enum {
    QUEUE_DEPTH = 4,       /* Submissions in flight. */
    QUEUE_MAX_SPANS = 256, /* In one submission. */
};

enum queue_kind {
    QUEUE_COMPUTE,
    /* Needs FEATURE_TRANSFER_QUEUE, and has no dispatches or timestamps. The two queues are not
     * synchronised, so wait for work to finish on one before using its memory on the other. */
    QUEUE_TRANSFER,
};

struct queue;

MUST_USE enum status queue_create(struct gpu *gpu, enum queue_kind kind, struct queue **out,
                                  struct error *err);
/* Waits for what is in flight. Accepts NULL. */
void queue_destroy(struct queue *queue);

/* Starts a submission, unless one is begun already. Fewer than QUEUE_DEPTH may be in flight. */
MUST_USE enum status queue_begin(struct queue *queue, struct error *err);
/* Nothing is borrowed past the call, but slabs and pipelines must outlive the submission. */
void queue_record(struct queue *queue, const struct command *command);
/* Ends a span: a run of commands that is timed as one. */
void queue_end_span(struct queue *queue);
MUST_USE enum status queue_submit(struct queue *queue, struct error *err);

/* Waits for the oldest submission in flight, or returns STATUS_PENDING. On success it is certain to
 * have run, the host can read what it wrote, and span_ns has the device's time for each span (0
 * without FEATURE_TIMESTAMPS). A timeout of 0 only polls, and does not notice a lost device. */
MUST_USE enum status queue_finish(struct queue *queue, uint64_t timeout_ns,
                                  uint64_t span_ns[QUEUE_MAX_SPANS], struct error *err);

/* Returns how long the oldest submission in flight has been at the head of the queue. */
uint64_t queue_waited_ns(const struct queue *queue);
/* After a failure, says whether the oldest submission is the likely cause. It is if it had run for
 * long enough to trip a driver's watchdog, or if the wait for it reported the loss. */
bool queue_suspects_oldest(const struct queue *queue);
