/* The spare file reserves disk space, so that a buffer can be removed when the disk is full. Each
 * call blocks, and any thread may make it. Those that return an int return 0 or an errno. */
#pragma once

#include "proto/base/attributes.h"

/* Creates the file, or fills it to its full size. If the disk fills up, what was written stays. */
MUST_USE int spare_keep(const char *state_dir);
/* The same, but it only logs a failure. */
void spare_restore(const char *state_dir);

/* Calls `attempt`, and if it finds the disk full, gives up the spare file and calls it again. Call
 * spare_restore afterwards, once the removal has made its own room. */
MUST_USE int spare_spend(const char *state_dir, int (*attempt)(void *context), void *context);
