/* The parts that a batch (batch.h) is planned with, and those that it hands its jobs to. */
#pragma once

struct submitter {
    const struct health *health;
    const struct execution_env *executions;
    struct precompiler *precompiler;
    struct registry *registry;
    struct idempotency_table *idempotency;
    struct job_table *jobs;
    struct scheduler *scheduler;
    struct host_jobs *host_jobs;
};
