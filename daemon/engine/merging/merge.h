/* One merged job and the calls that it answers. For the files of this folder only. */
#pragma once

#include "engine/merging/merger.h"

struct merge;

/* A call that is either waiting in a group, or lent to a merge. */
struct merge_entry {
    struct job *job;
    struct merge_group *group;
    TAILQ_ENTRY(merge_entry) link;
    struct merge *merge;
    size_t place; /* Among the merge's calls. */
};

/* Borrows these calls from the scheduler, and runs them as one job for the first one's principal.
 */
void merge_begin(struct merger *merger, struct merge_entry *const *entries, size_t count);

/* For a call that has ended. The job goes on for as long as any call waits for it. */
void merge_leave(const struct merge_entry *entry);
