/* Runs routine jobs, one at a time and in order, each on a thread of its own. */
#pragma once

#include "engine/jobs/job_record.h"

struct routines {
    struct job_list live; /* The first is running. */

    /* The running one's. */
    pthread_t thread;
    struct job *running;
    struct task returned;
    enum status status;
    struct error error;
};

/* It must not move afterwards. */
void routines_init(struct routines *routines);

void routines_add(struct routines *routines, struct job *job);
void routines_cancel(struct routines *routines, struct job *job);
void routines_cancel_all(struct routines *routines);
bool routines_are_idle(const struct routines *routines);
