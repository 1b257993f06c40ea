/* Runs host jobs (job.h) one at a time, each on a thread of its own. */
#pragma once

#include "engine/jobs/job_record.h"

struct host_jobs {
    struct job_runner runner;
    struct loop *loop;
    struct namespaces *namespaces;
    struct job_list live; /* The first is running. */

    /* These belong to the running job. */
    pthread_t thread;
    struct job *running;
    struct task returned;
    enum status status;
    struct error error;
};

/* It must not move afterwards. */
void host_jobs_init(struct host_jobs *host_jobs, struct loop *loop, struct namespaces *namespaces);

void host_jobs_add(struct host_jobs *host_jobs, struct job *job);
void host_jobs_stop_all(struct host_jobs *host_jobs);
