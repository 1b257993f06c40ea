/* A namespace, as the queue knows it. It exists while it has jobs, live or kept, or watchers. */
#pragma once

#include "base/containers/table.h"
#include "engine/jobs/job.h"
#include "engine/memory/memory_admission.h"

TAILQ_HEAD(job_list, job);

struct tenant {
    struct table *tenants;
    char *name;
    size_t refcount;
    struct backlogs backlogs;
    struct job_list jobs;      /* Those that can be found by id, oldest first. */
    struct job_list live_jobs; /* Those of them that have not ended. */
    LIST_HEAD(, job_watcher) watchers;
};

/* Borrowed, or NULL. */
struct tenant *tenant_find(const struct table *tenants, const char *name);
struct tenant *tenant_ref(struct table *tenants, const char *name);
void tenant_release(struct tenant *tenant);
