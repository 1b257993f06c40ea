/* One merged job and the calls that it answers. For the files of this folder only. */
#pragma once

#include "engine/merging/merger.h"

struct merged_job;

/* A call that is either waiting in a group, or lent to a merged job. */
struct merge_entry {
    struct job *job;
    bool held_up; /* It came to a busy device, or before its own kernels were ready. */
    struct merge_group *group;
    TAILQ_ENTRY(merge_entry) link;
    struct merged_job *merged;
    size_t place; /* Among the merged job's calls. */
};

/* What calls may be kept waiting for, so that they can be merged. */
enum patience {
    WAIT_FOR_NOTHING,
    WAIT_FOR_PLAN, /* And for warm-ups, which take the device from the calls in any case. */
    WAIT_FOR_KERNELS,
};

/* Borrows these calls from the scheduler, and runs them as one job for the first one's principal.
 * If they would have to wait for too much, it starts to prepare for later ones, and returns false.
 */
bool merged_job_begin(struct merger *merger, struct merge_entry *const *entries, size_t count,
                      enum patience patience);

/* Starts to make the plan and the kernels that these calls would need. It does nothing unless
 * merged_job_can_prepare. */
void merged_job_prepare(struct merger *merger, struct merge_entry *const *entries, size_t count);
bool merged_job_can_prepare(const struct merger *merger);

/* For a call that has ended. The job goes on for as long as any call waits for it. */
void merged_job_leave(const struct merge_entry *entry);
