/* Decides where barriers go, from what commands have touched since the last one. Pure. */
#pragma once

#include "gpu/command.h"

/* Past this many accesses, one more barrier is cheaper than searching them. */
enum { HAZARDS_CAPACITY = 128 };

/* A zeroed one has seen nothing. */
struct hazards {
    struct access seen[HAZARDS_CAPACITY];
    size_t count; /* Over the capacity when one command had too many to remember. */
};

/* Notes one command's accesses. True if a barrier must come before it. */
bool hazards_add(struct hazards *hazards, const struct access *accesses, size_t count);
