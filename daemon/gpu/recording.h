/* Commands that are translated for the device once, and can then be submitted many times. They keep
 * their addresses, so they must be submitted only while their slabs and pipelines exist. */
#pragma once

#include "gpu/command.h"

/* For any thread. It borrows the commands until it is destroyed. Only one compute queue may submit
 * it, and only when its last submission has finished. */
struct recording *recording_create(const struct command *commands, size_t count);
/* For any thread, once its last submission has finished and before that queue is destroyed. */
void recording_destroy(struct recording *recording);
