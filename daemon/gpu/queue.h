/* One of the device's queues, for one thread. Commands take effect as if one at a time, in the
 * order recorded, but overlap wherever they touch different memory. After a failure, only destroy
 * it. */
#pragma once

#include "gpu/command.h"

enum {
    QUEUE_DEPTH = 4,       /* Submissions in flight. */
    QUEUE_MAX_SPANS = 256, /* In one submission. */
};

enum queue_kind {
    QUEUE_COMPUTE,
    /* With FEATURE_TRANSFER_QUEUE. It takes no dispatches and keeps no time. Nothing orders it with
     * the other, so wait for work to finish on one before using its memory on the other. */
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
/* Ends a stretch of commands that is timed as one. */
void queue_end_span(struct queue *queue);
MUST_USE enum status queue_submit(struct queue *queue, struct error *err);

/* Waits for the oldest submission in flight, or gives STATUS_PENDING. On success the device has
 * proved that it ran, the host can read what it wrote, and span_ns holds the device's time for each
 * lap (0 without FEATURE_TIMESTAMPS). A timeout of 0 only polls, and does not notice a loss. */
MUST_USE enum status queue_finish(struct queue *queue, uint64_t timeout_ns,
                                  uint64_t span_ns[QUEUE_MAX_SPANS], struct error *err);

/* For how long the oldest submission in flight has been the oldest. */
uint64_t queue_waited_ns(const struct queue *queue);
/* After a failure: whether that submission is a likely cause. It is if it had run for long enough
 * to trip a driver's watchdog, or if the wait for it reported the loss. */
bool queue_suspects_oldest(const struct queue *queue);
