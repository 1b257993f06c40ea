/* Decides where barriers go, from the memory that commands have touched since the last barrier. */
#pragma once

#include "gpu/command.h"

/* Past this many accesses, one more barrier is cheaper than searching them. */
enum { HAZARDS_CAPACITY = 128 };

/* Starts zeroed. */
struct hazards {
    struct access seen[HAZARDS_CAPACITY];
    size_t count; /* Over the capacity when one command had too many to remember. */
};

/* Records one command's accesses. Returns true if a barrier must come before that command. */
bool hazards_add(struct hazards *hazards, const struct access *accesses, size_t count);
