/* An accepted call keeps its parsed program in memory, even if that is replaced or deleted. So each
 * such program counts against --max-queue-bytes, once for all of its calls. For the loop thread. */
#pragma once

#include "engine/jobs/job_table.h"

/* The first call's account pays, until the last call has released the hold. */
struct program_hold *program_hold_take(struct job_table *table, struct cached *program,
                                       struct account *account);
/* Accepts NULL. */
void program_hold_release(struct job_table *table, struct program_hold *hold);
