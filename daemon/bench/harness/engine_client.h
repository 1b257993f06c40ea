/* The engine as a blocking call: a benchmark's thread hands the loop thread one step at a time. */
#pragma once

#include "engine/engine.h"
#include "engine/jobs/job.h"

/* Where benchmarks keep their buffers. It is not a valid name, so no client can ask for it, and one
 * is enough because host jobs run one at a time. */
#define BENCH_NAMESPACE "(bench)"

#define NO_DEADLINE UINT64_MAX

struct engine_client;

/* What a step works with. */
struct call {
    struct engine *engine;
    struct waiter *waiter;
    void *context; /* The caller's. */
    struct error *err;
};

/* Runs on the loop thread while its caller is blocked, so it may use the caller's memory. After
 * STATUS_PENDING it is run again, once the waiter is woken or sooner. */
typedef enum status engine_client_step(const struct call *call);

/* All of these are for the thread of the host job `job`. */
struct engine_client *engine_client_create(struct engine *engine, const struct job *job);
void engine_client_destroy(struct engine_client *client);

/* The deadline is a value of clock_ns. There is none at first. */
void engine_client_set_deadline(struct engine_client *client, uint64_t deadline_ns);

/* Fails with STATUS_CANCELLED once the job must stop, and STATUS_TIMEOUT past the deadline. */
MUST_USE enum status engine_client_check(const struct engine_client *client, struct error *err);

/* Gives the step's status, or gives up on it as soon as engine_client_check fails. */
MUST_USE enum status engine_client_call(struct engine_client *client, engine_client_step *step,
                                        void *context, struct error *err);

/* Likewise, but never gives up. It is for steps that cannot fail, such as those that free
 * things. */
void engine_client_insist(struct engine_client *client, engine_client_step *step, void *context);
