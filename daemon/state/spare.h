/* The spare file, which holds room on the disk so that a removal works when the disk is full. Each
 * call blocks and is for any thread. Those that return an int give 0 or else an errno. */
#pragma once

#include "proto/base/attributes.h"

/* Makes the file, or what is missing of it. What there was room for stays. */
MUST_USE int spare_keep(const char *state_dir);
/* The same, where a failure is only worth a line of the log. */
void spare_restore(const char *state_dir);

/* Calls `attempt`, and if it finds the disk full, gives up the spare file and calls it again. Call
 * spare_restore afterwards, once the removal has made its own room. */
MUST_USE int spare_spend(const char *state_dir, int (*attempt)(void *context), void *context);
